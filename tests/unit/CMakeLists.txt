# These run on the build machine, so none may reach a helper: the bus address leads nowhere.
set(environment QT_QPA_PLATFORM=offscreen DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent)

function(add_unit_test name library)
    add_qt_test_program(${name} ${library})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT "${environment}")
endfunction()

add_unit_test(tst_cpu_set coreshield_common)
add_unit_test(tst_proc coreshield_common)
add_unit_test(tst_text coreshield_common)
add_unit_test(tst_accounting coreshield_helper)
add_unit_test(tst_affinity_ledger coreshield_helper)
add_unit_test(tst_formats coreshield_helper)
add_unit_test(tst_quieting coreshield_helper)
add_unit_test(tst_rules coreshield_helper)
add_unit_test(tst_tenants coreshield_common)
add_unit_test(tst_window coreshield_gui)

add_test(NAME command-line COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_command_line.py)
set_tests_properties(command-line PROPERTIES LABELS unit ENVIRONMENT "${environment}"
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
