add_unit_test(tst_recording coreshield_recording)
target_compile_definitions(tst_recording PRIVATE SOURCES="${PROJECT_SOURCE_DIR}")
