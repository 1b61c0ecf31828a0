find_package(Qt6 REQUIRED COMPONENTS Test)
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

function(add_qt_test_program name)
    add_executable(${name} ${name}.cpp)
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_compile_options(${name} PRIVATE -O0) # The code under test is in the libraries.
    target_link_libraries(${name} PRIVATE Qt6::Test ${ARGN})
endfunction()

# Builds what has changed, and runs the native tests that have not passed since their inputs changed.
add_custom_target(quick)

# add_native_test(NAME COMMAND WORD... [INPUTS TARGET_OR_FILE...]). Without inputs, only --full runs it.
# It runs on the build machine, so it must reach no helper and no desktop: the bus addresses lead nowhere.
function(add_native_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;INPUTS")
    set(environment QT_QPA_PLATFORM=offscreen LC_ALL=C.UTF-8 XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config
        DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent)
    add_test(NAME ${name} COMMAND ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES LABELS full ENVIRONMENT "${environment}"
                         ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    if(test_INPUTS)
        set_tests_properties(${name} PROPERTIES LABELS unit)
        add_custom_command(OUTPUT ${name}.passed DEPENDS ${test_INPUTS} COMMENT "Testing ${name}" VERBATIM
            COMMAND ${CMAKE_CTEST_COMMAND} --tests-regex ^${name}$ --no-tests=error --output-on-failure
            COMMAND ${CMAKE_COMMAND} -E touch ${name}.passed)
        add_custom_target(quick-${name} DEPENDS ${name}.passed)
        add_dependencies(quick quick-${name})
    endif()
endfunction()

function(add_unit_test name)
    add_qt_test_program(${name} ${ARGN})
    add_native_test(${name} COMMAND $<TARGET_FILE:${name}> INPUTS ${name})
endfunction()

set(PACKAGES_FOLDER ${PROJECT_BINARY_DIR}/package)

foreach(folder IN ITEMS support bpf include base model system recording dbus helper client tools cli gui
                        lint builds fuzz guest benchmarks)
    add_subdirectory(${folder})
endforeach()
