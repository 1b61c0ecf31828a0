# Builds other than this one.
add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PACKAGES_FOLDER})
set_tests_properties(package PROPERTIES LABELS full FIXTURES_SETUP packages RUN_SERIAL ON TIMEOUT 3000)
