# What the guest needs besides the product. Only boot.py installs this component.
add_executable(guest-load guest_load.cpp)
target_link_libraries(guest-load PRIVATE coreshield_dbus)
add_qt_test_program(tst_main_job coreshield_gui util)
install(TARGETS guest-load tst_main_job DESTINATION /opt/guest/bin COMPONENT guest EXCLUDE_FROM_ALL)
install(DIRECTORY suites DESTINATION /opt/guest COMPONENT guest EXCLUDE_FROM_ALL)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/packaging/private-bus.sh
        DESTINATION /opt/guest/bin COMPONENT guest EXCLUDE_FROM_ALL)

# Each test is one boot. Those labelled "full" run only with tests/run.sh --full.
function(add_boot kernel profile part label)
    add_test(NAME guest-${kernel}-${profile}-${part}
             COMMAND ${SYSTEM_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/boot.py --build ${PROJECT_BINARY_DIR}
                     --kernel ${kernel} --profile ${profile} --name ${part} --test ${ARGN})
    set_tests_properties(guest-${kernel}-${profile}-${part} PROPERTIES LABELS ${label} COST 1000)
endfunction()

set(main_job test_window test_scenarios test_undo test_accounting
    test_authorization.Authorization.test_denied_user_is_refused_by_every_guarded_method)
set(service test_authorization test_commands test_conflicts test_lifecycle test_degraded)

add_boot(6.1 isolcpus main guest ${main_job})
add_boot(6.12 plain main guest ${main_job})
add_boot(6.1 plain main full ${main_job})
add_boot(6.12 isolcpus main full ${main_job})
foreach(kernel IN ITEMS 6.1 6.12)
    add_boot(${kernel} plain service full ${service})
    add_boot(${kernel} nosystemd main full test_without_systemd)
endforeach()

add_test(NAME guest-harness COMMAND ${SYSTEM_PYTHON} -B -m unittest harness.test_verdict
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(guest-harness PROPERTIES LABELS unit)
