# The programs describe the kernel through kernel_types.h and are relocated when they load, so
# nothing here reads the build machine's kernel.
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)
find_program(BPF_CLANG NAMES clang REQUIRED)

# Ubuntu's bpftool is a script that fails without the running kernel's tools. Those of any kernel will do.
function(runs verdict program)
    execute_process(COMMAND ${program} version RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(NOT status EQUAL 0)
        set(${verdict} FALSE PARENT_SCOPE)
    endif()
endfunction()
file(GLOB kernel_tools /usr/lib/linux-tools/*)
find_program(BPFTOOL NAMES bpftool PATHS /usr/sbin /sbin ${kernel_tools} VALIDATOR runs REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture arm64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(architecture x86)
else()
    message(FATAL_ERROR "Core Shield builds for x86-64 and arm64, not ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

# -target bpf drops the multiarch folder that holds <asm/types.h>.
set(system_folders ${LIBBPF_INCLUDE_DIRS} ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(FILTER system_folders EXCLUDE REGEX "c\\+\\+|/gcc/|/clang/")
list(TRANSFORM system_folders PREPEND -idirafter)
set(flags -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
          -D__TARGET_ARCH_${architecture} -I${PROJECT_SOURCE_DIR} ${system_folders})
list(JOIN flags "\n" flag_lines)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${flag_lines}\n") # For clang-tidy.

foreach(name IN ITEMS causes cycles monitor redirect shield starts vms)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
    set(skeleton ${CMAKE_CURRENT_BINARY_DIR}/${name}.skel.h)
    add_custom_command(
        OUTPUT ${skeleton}
        BYPRODUCTS ${object}
        COMMAND ${BPF_CLANG} ${flags} $<$<BOOL:${CORE_SHIELD_WERROR}>:-Werror>
                -MD -MF ${object}.d -MT ${skeleton}
                -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${object}.debug
        COMMAND ${BPFTOOL} gen object ${object} ${object}.debug # Keeps BTF, drops DWARF.
        COMMAND ${BPFTOOL} gen skeleton ${object} name ${name}_bpf > ${skeleton}
        DEPENDS ${name}.bpf.c
        DEPFILE ${object}.d
        COMMENT "Building eBPF skeleton ${name}.skel.h"
        COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND skeletons ${skeleton})
endforeach()

add_custom_target(coreshield_skeletons DEPENDS ${skeletons})
add_library(coreshield_bpf INTERFACE)
add_dependencies(coreshield_bpf coreshield_skeletons)
target_include_directories(coreshield_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(coreshield_bpf INTERFACE PkgConfig::LIBBPF)
