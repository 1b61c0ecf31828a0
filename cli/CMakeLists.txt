find_package(CLI11 2.1 REQUIRED)

add_executable(core-shieldctl
    budget_check.cpp
    console.cpp
    doctor_command.cpp
    hypercalls_command.cpp
    lab_command.cpp
    main.cpp
    monitor_command.cpp
    monitor_output.cpp
    overhead_command.cpp
    password.cpp
    placement.cpp
    probe_command.cpp
    probe_output.cpp
    protection_commands.cpp
    recording_commands.cpp
    reports.cpp
    rule_commands.cpp
    run_command.cpp
    self_description.cpp
    spin_command.cpp
    table.cpp
    trace_output.cpp
    trace_watch.cpp
    vm_commands.cpp)
compile_by_folder(core-shieldctl)
target_link_libraries(core-shieldctl PRIVATE coreshield_client CLI11::CLI11)
install(TARGETS core-shieldctl)

# The program describes its own commands and options.
set(page ${CMAKE_CURRENT_BINARY_DIR}/core-shieldctl.1)
add_custom_command(OUTPUT ${page} DEPENDS core-shieldctl core-shieldctl.1.head core-shieldctl.1.tail
                   COMMAND core-shieldctl --print-roff > ${page}.commands
                   COMMAND ${CMAKE_COMMAND} -E cat core-shieldctl.1.head ${page}.commands core-shieldctl.1.tail
                           > ${page}
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(core-shieldctl-page ALL DEPENDS ${page})
install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/core-shieldctl.bash DESTINATION ${BASH_COMPLETION_DIR} RENAME core-shieldctl)
install(FILES completion/_core-shieldctl DESTINATION ${ZSH_COMPLETION_DIR})
