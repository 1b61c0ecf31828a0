add_unit_test(tst_models coreshield_gui)
add_unit_test(tst_pages coreshield_gui)
add_unit_test(tst_replay coreshield_gui)

set(on_private_bus dbus-run-session --config-file=${CMAKE_CURRENT_SOURCE_DIR}/session-bus.conf --
    env CORE_SHIELD_PRIVATE_SESSION_BUS=1)
add_qt_test_program(tst_desktop coreshield_gui)
target_compile_definitions(tst_desktop PRIVATE LRELEASE="${LRELEASE}"
                           TRANSLATIONS="${PROJECT_SOURCE_DIR}/resources/translations")
add_native_test(tst_desktop COMMAND ${on_private_bus} $<TARGET_FILE:tst_desktop> INPUTS tst_desktop)

add_native_test(displays COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_displays.py)
add_native_test(tray-on-x11 COMMAND xvfb-run -a ${on_private_bus} QT_QPA_PLATFORM=xcb
                $<TARGET_FILE:tst_desktop> closesToTheTrayOnlyIfThereIsOne)
