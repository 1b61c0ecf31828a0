pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)

add_library(coreshield_helper STATIC
    ebpf/cpu_ledger.cpp
    ebpf/interrupt_names.cpp
    ebpf/loading.cpp
    ebpf/monitor.cpp
    ebpf/monitor_programs.cpp
    ebpf/shield.cpp
    protection/affinity_ledger.cpp
    protection/cgroup_manager.cpp
    protection/journal.cpp
    protection/plans.cpp
    protection/protector.cpp
    protection/read_back.cpp
    protection/systemd.cpp
    protection/task_masks.cpp
    service/event_loop.cpp
    service/gate.cpp
    service/intruder_log.cpp
    service/observer.cpp
    service/service.cpp
    service/subscribers.cpp
    service/viewer.cpp
    service/worker.cpp)
target_link_libraries(coreshield_helper
    PUBLIC coreshield_dbus coreshield_bpf PkgConfig::SYSTEMD Threads::Threads)

add_executable(core-shield-helper main.cpp)
target_link_libraries(core-shield-helper PRIVATE coreshield_helper)
install(TARGETS core-shield-helper DESTINATION ${CMAKE_INSTALL_LIBEXECDIR})
