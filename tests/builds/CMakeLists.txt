# Builds other than this one.
add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PACKAGES_FOLDER})
set_tests_properties(package PROPERTIES LABELS full FIXTURES_SETUP packages RUN_SERIAL ON TIMEOUT 3000)
add_test(NAME arm64 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arm64.sh ${PROJECT_BINARY_DIR}/arm64)
set_tests_properties(arm64 PROPERTIES LABELS full FIXTURES_SETUP arm64 RUN_SERIAL ON TIMEOUT 3000)
