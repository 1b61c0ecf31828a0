foreach(check IN ITEMS format tidy tidy-slow shell python includes manual resources)
    add_test(NAME lint-${check}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lint.sh ${check} ${PROJECT_BINARY_DIR})
    set_tests_properties(lint-${check} PROPERTIES LABELS lint TIMEOUT 3000)
endforeach()
set_tests_properties(lint-tidy lint-tidy-slow PROPERTIES RUN_SERIAL ON) # Each takes every core itself.
set_tests_properties(lint-tidy-slow PROPERTIES LABELS "lint;full")
