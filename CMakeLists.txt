cmake_minimum_required(VERSION 3.25)
project(core-shield VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "See what disturbs a CPU core, and keep it off")

option(BUILD_TESTING "Build the tests" ON)
option(CORE_SHIELD_WINDOW "Build the window. Without it and the tests, nothing needs Qt" ON)
option(CORE_SHIELD_WERROR "Treat compiler warnings as errors" OFF)
option(CORE_SHIELD_UNITY "Compile each folder as one unit: faster from scratch, slower after one edit" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
set(BASH_COMPLETION_DIR ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
set(ZSH_COMPLETION_DIR share/zsh/site-functions CACHE STRING "Where zsh finds completions, under the prefix")
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
if(CORE_SHIELD_WINDOW)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Charts DBus)
elseif(BUILD_TESTING)
    message(FATAL_ERROR "The tests need the window. Add -DBUILD_TESTING=OFF.")
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                    -Wno-missing-field-initializers -fstack-protector-strong -ffunction-sections
                    $<$<BOOL:${CORE_SHIELD_WERROR}>:-Werror>)
add_compile_definitions(_GLIBCXX_ASSERTIONS CORE_SHIELD_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:-z,relro,-z,now,--gc-sections)
include_directories(${PROJECT_SOURCE_DIR})

# Adds every source below the current folder, but for main.cpp. Most of a file's time goes to the libraries'
# headers and templates, so each subfolder is compiled as one unit. Names in unnamed namespaces must therefore
# differ within it.
function(add_folder_library target)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
    list(FILTER sources EXCLUDE REGEX "(^|/)(main|tst_[a-z_]+)[.]cpp$")
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${CORE_SHIELD_UNITY} UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${target}_${folder}")
    endforeach()
    # GCC takes the files of a unit for headers, in which a member of a file's own type would be a mistake.
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        set_target_properties(${target} PROPERTIES
            UNITY_BUILD_CODE_BEFORE_INCLUDE "#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"")
    endif()
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
foreach(folder IN ITEMS bpf base model system recording dbus helper client tools cli polkit packaging)
    add_subdirectory(${folder})
endforeach()
install(FILES include/core-shield/marks.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/core-shield)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)

if(CORE_SHIELD_WINDOW)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME window)
    add_subdirectory(resources)
    add_subdirectory(gui)
endif()

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
