# These run on the build machine, so none may reach a helper or a desktop: the bus addresses lead
# nowhere.
set(environment QT_QPA_PLATFORM=offscreen LC_ALL=C.UTF-8
    DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent
    XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config)

function(add_native_test name label)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}"
                         ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

function(add_unit_test name library)
    add_qt_test_program(${name} ${library})
    add_native_test(${name} unit ${ARGN} $<TARGET_FILE:${name}>)
endfunction()

add_unit_test(tst_cpu_set coreshield_common)
add_unit_test(tst_proc coreshield_common)
add_unit_test(tst_text coreshield_common)
add_unit_test(tst_accounting coreshield_helper)
add_unit_test(tst_affinity_ledger coreshield_helper)
add_unit_test(tst_handover coreshield_helper)
add_unit_test(tst_trace coreshield_helper)
add_unit_test(tst_formats coreshield_helper)
add_unit_test(tst_quieting coreshield_helper)
add_unit_test(tst_refusal_budget coreshield_helper)
add_unit_test(tst_rules coreshield_helper)
add_unit_test(tst_tenants coreshield_common)
add_unit_test(tst_topology coreshield_common)
add_unit_test(tst_lab coreshield_common)
add_unit_test(tst_doctor coreshield_common)
add_unit_test(tst_campaign coreshield_common)
add_unit_test(tst_vms coreshield_helper)
add_unit_test(tst_fuzz coreshield_fuzz)
add_unit_test(tst_recording coreshield_common)
target_compile_definitions(tst_recording PRIVATE SOURCES="${PROJECT_SOURCE_DIR}")
add_unit_test(tst_replay coreshield_gui)
add_unit_test(tst_models coreshield_gui)
add_unit_test(tst_pages coreshield_gui)

set(on_private_bus dbus-run-session --config-file=${CMAKE_CURRENT_SOURCE_DIR}/session-bus.conf --
    env CORE_SHIELD_PRIVATE_SESSION_BUS=1)
add_unit_test(tst_desktop coreshield_gui ${on_private_bus})
target_compile_definitions(tst_desktop PRIVATE LRELEASE="${LRELEASE}"
                           TRANSLATIONS="${PROJECT_SOURCE_DIR}/resources/translations")

add_native_test(command-line unit ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_command_line.py)
add_native_test(shell-support unit ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_shell_support.py)
add_native_test(recordings unit ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_recordings.py)
add_native_test(files unit ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_files.py)
add_native_test(displays full ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_displays.py)
add_native_test(tray-on-x11 full xvfb-run -a ${on_private_bus} QT_QPA_PLATFORM=xcb
                $<TARGET_FILE:tst_desktop> closesToTheTrayOnlyIfThereIsOne)
