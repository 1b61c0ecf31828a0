pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
pkg_check_modules(AUDIT REQUIRED IMPORTED_TARGET GLOBAL audit)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus)

add_library(coreshield_helper STATIC
    audit_rules.cpp
    ebpf/cause_programs.cpp
    ebpf/cpu_ledger.cpp
    ebpf/interrupt_names.cpp
    ebpf/loading.cpp
    ebpf/monitor.cpp
    ebpf/monitor_programs.cpp
    ebpf/record_text.cpp
    ebpf/redirect.cpp
    ebpf/run_statistics.cpp
    ebpf/shield.cpp
    ebpf/start_watcher.cpp
    ebpf/tracer.cpp
    ebpf/trip_names.cpp
    ebpf/unhooked_sources.cpp
    ebpf/vm_watcher.cpp
    protection/admissions.cpp
    protection/affinity_ledger.cpp
    protection/child_cgroups.cpp
    protection/entrants.cpp
    protection/handover.cpp
    protection/holders.cpp
    protection/irqbalance.cpp
    protection/irqbalance_socket.cpp
    protection/journal.cpp
    protection/open_journal.cpp
    protection/partitions.cpp
    protection/plans.cpp
    protection/protector.cpp
    protection/quieting.cpp
    protection/read_back.cpp
    protection/recovery.cpp
    protection/slices.cpp
    protection/systemd.cpp
    protection/task_masks.cpp
    protection/upgrade.cpp
    protection/upkeep.cpp
    rules/exec_gate.cpp
    rules/rule_file.cpp
    rules/rule_matching.cpp
    rules/rule_store.cpp
    service/arguments.cpp
    service/event_loop.cpp
    service/gate.cpp
    service/intruder_log.cpp
    service/observer.cpp
    service/overhead_meter.cpp
    service/rule_admitter.cpp
    service/rule_keeper.cpp
    service/sentry.cpp
    service/service.cpp
    service/steward.cpp
    service/subscribers.cpp
    service/tripwires.cpp
    service/viewer.cpp
    service/vm_view.cpp
    service/worker.cpp
    trace/assembler.cpp
    trace/namer.cpp)
compile_by_folder(coreshield_helper)
# GCC takes the files of a unit for headers, in which a member of a file's own type would be a mistake.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(coreshield_helper PROPERTIES
        UNITY_BUILD_CODE_BEFORE_INCLUDE "#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"")
endif()
target_link_libraries(coreshield_helper
    PUBLIC coreshield_dbus coreshield_bpf PkgConfig::SYSTEMD Threads::Threads
    PRIVATE PkgConfig::AUDIT PkgConfig::TOML)

add_executable(core-shield-helper main.cpp)
target_link_libraries(core-shield-helper PRIVATE coreshield_helper)
install(TARGETS core-shield-helper DESTINATION ${CMAKE_INSTALL_LIBEXECDIR})
install(FILES core-shield-helper.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
