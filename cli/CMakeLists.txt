find_package(CLI11 2.1 REQUIRED)

add_executable(core-shieldctl
    budget_check.cpp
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
    spin_command.cpp
    table.cpp
    trace_output.cpp
    trace_watch.cpp
    vm_commands.cpp)
compile_by_folder(core-shieldctl)
target_link_libraries(core-shieldctl PRIVATE coreshield_dbus CLI11::CLI11)
install(TARGETS core-shieldctl)
