find_package(Qt6 REQUIRED COMPONENTS Test)
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

function(add_qt_test_program name)
    add_executable(${name} ${name}.cpp)
    set_target_properties(${name} PROPERTIES AUTOMOC ON)
    target_compile_options(${name} PRIVATE -O0) # The code under test is in the libraries.
    target_link_libraries(${name} PRIVATE Qt6::Test ${ARGN})
endfunction()

set(PACKAGES_FOLDER ${PROJECT_BINARY_DIR}/package)

add_subdirectory(lint)
add_subdirectory(builds)
add_subdirectory(fuzz)
add_subdirectory(unit)
add_subdirectory(guest)
add_subdirectory(benchmarks)
