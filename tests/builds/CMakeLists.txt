# Builds other than this one.
add_test(NAME arm64-ebpf COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arm64-ebpf.sh ${PROJECT_BINARY_DIR} ${BPF_CLANG})
set_tests_properties(arm64-ebpf PROPERTIES LABELS unit)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PACKAGES_FOLDER})
set_tests_properties(package PROPERTIES LABELS full FIXTURES_SETUP packages RUN_SERIAL ON TIMEOUT 3000)
