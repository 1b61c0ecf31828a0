foreach(name IN ITEMS bench command_line files recordings)
    add_native_test(${name} COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py
                    INPUTS test_${name}.py core-shieldctl core-shield)
endforeach()
add_native_test(shell_support COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_shell_support.py
                INPUTS test_shell_support.py core-shieldctl core-shieldctl-page core-shield core-shield-helper)
