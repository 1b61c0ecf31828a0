# What the guest needs besides the product. Only boot.py installs this component.
add_executable(guest-load guest_load.cpp)
target_link_libraries(guest-load PRIVATE coreshield_client)
add_executable(guest-routes guest_routes.cpp)
target_link_libraries(guest-routes PRIVATE coreshield_system)
add_executable(guest-loop guest_loop.cpp)
target_link_libraries(guest-loop PRIVATE Threads::Threads)
add_library(nss_slow MODULE nss_slow.cpp)
set_target_properties(nss_slow PROPERTIES SUFFIX .so.2)
install(TARGETS nss_slow DESTINATION /usr/lib COMPONENT guest EXCLUDE_FROM_ALL)
set(delays ${CMAKE_CURRENT_BINARY_DIR}/delays.bpf.o)
add_custom_command(OUTPUT ${delays} DEPENDS ebpf/delays.bpf.c VERBATIM
                   COMMAND ${BPF_CLANG} @${PROJECT_BINARY_DIR}/bpf/compile_flags.txt -Werror
                           -c ${CMAKE_CURRENT_SOURCE_DIR}/ebpf/delays.bpf.c -o ${delays})
add_custom_target(guest-delays ALL DEPENDS ${delays})
install(FILES ${delays} DESTINATION /opt/guest COMPONENT guest EXCLUDE_FROM_ALL)
# Installing would strip it of the symbols that a test looks for.
install(PROGRAMS $<TARGET_FILE:guest-loop> DESTINATION /opt/guest/bin COMPONENT guest EXCLUDE_FROM_ALL)
add_qt_test_program(tst_main_job coreshield_gui util)
add_qt_test_program(screenshots coreshield_gui util)
add_custom_target(guest-programs DEPENDS guest-delays guest-load guest-loop guest-routes nss_slow screenshots tst_main_job
                  core-shield-helper core-shieldctl-page core-shield)
install(TARGETS guest-load guest-routes screenshots tst_main_job
        DESTINATION /opt/guest/bin COMPONENT guest EXCLUDE_FROM_ALL)
install(DIRECTORY suites DESTINATION /opt/guest COMPONENT guest EXCLUDE_FROM_ALL)
install(FILES ../libbpf.py ../write_faults.py DESTINATION /opt/guest/suites
        COMPONENT guest EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_BINARY_DIR}/bpf DESTINATION /opt/guest COMPONENT guest EXCLUDE_FROM_ALL
        FILES_MATCHING PATTERN *.bpf.o)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION /opt/guest COMPONENT guest EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/packaging/ DESTINATION /opt/guest/bin USE_SOURCE_PERMISSIONS
        COMPONENT guest EXCLUDE_FROM_ALL FILES_MATCHING PATTERN *.sh)

# Each test is one boot. Those labelled "full" run only with tests/run.sh --full.
function(add_boot kernel profile part label)
    add_test(NAME guest-${kernel}-${profile}-${part}
             COMMAND ${SYSTEM_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/boot.py --build ${PROJECT_BINARY_DIR}
                     --kernel ${kernel} --profile ${profile} --name ${part} --test ${ARGN})
    set_tests_properties(guest-${kernel}-${profile}-${part} PROPERTIES LABELS ${label} COST 1000)
endfunction()

set(window test_window.Window)
# CI runs the first of these on the oldest and the newest kernel, and each of the next two on one.
set(main_job ${window}.test_protects_with_one_click_and_one_password test_programs.Budgets
    test_routes.Routes.test_each_is_stopped_or_evicted
    test_routes.SkippedPrograms.test_guard_refuses_without_the_other_programs
    test_admission.Admission.test_one_thread_on_the_core_and_the_other_off
    test_services.Services.test_loaded_service_owns_its_core_within_its_limit)
set(protecting ${window}.test_new_user_needs_two_clicks_and_one_password
    ${window}.test_three_clicks_protect_and_two_prove_it test_scenarios test_undo
    test_rules.Rules.test_program_is_on_its_core_from_its_first_instruction
    test_crashes.Takeovers.test_admission_under_the_guard)
set(watching test_accounting test_sandbox test_timekeeping.Hotplug.test_offline_time_is_its_own_cause
    test_authorization.Authorization.test_denied_user_is_refused_by_every_guarded_method
    test_interruptions.Interruptions.test_real_time_task_and_its_timer test_walkthroughs.Benchmark
    test_deadlines.Verdicts.test_threads_that_wait_in_line_are_throttled_too
    test_repair.Repair.test_slice_that_was_stopped_is_made_anew
    test_real_time.Spinner.test_machine_does_not_hang)
set(services test_services.Services test_services.Run test_services.Bus)
set(tracing test_interruptions.Interruptions test_interruptions.Budget test_interruptions.Probe test_buckets
    test_recordings test_timekeeping.Hotplug test_timekeeping.Clock)
set(service test_authorization test_commands test_conflicts test_lifecycle test_degraded)
set(features test_routes test_intruders test_admission test_rules test_quieting test_repair)
set(quiet test_real_time test_partition_kinds test_senders.Senders)

add_boot(6.1 isolcpus main guest ${protecting} ${main_job})
add_boot(7.3 plain main guest ${watching} ${main_job})
add_boot(6.12 plain main full ${watching} ${main_job})
add_boot(6.1 plain main full ${protecting} ${watching} ${main_job})
add_boot(6.12 isolcpus main full ${protecting} ${watching} ${main_job})
add_boot(6.1 isolcpus window full test_window test_doctor)
add_boot(6.12 plain window full test_window)
add_boot(6.1 isolcpus tracing full ${tracing} test_accounting)
add_boot(6.12 plain tracing full ${tracing} test_scenarios test_undo)
foreach(kernel IN ITEMS 6.1 6.12 7.3)
    add_boot(${kernel} plain misses full test_misses.Causes)
    add_boot(${kernel} plain deadlines full test_deadlines ${window}.test_explains_misses)
endforeach()
foreach(kernel IN ITEMS 6.1 7.3)
    add_boot(${kernel} plain bench full test_bench.Bench ${window}.test_benchmarks_and_shows_output)
endforeach()
add_boot(7.3 testing peers full test_misses.Peers test_xruns test_lessons)
foreach(kernel IN ITEMS 6.1 6.12)
    add_boot(${kernel} plain service full ${service})
    add_boot(${kernel} plain workloads full test_changes ${services} test_walkthroughs.ServiceOrVm)
    add_boot(${kernel} plain lab full test_lab test_lessons test_programs.Overhead)
    add_boot(${kernel} isolcpus lightness full test_lightness test_scale)
    add_boot(${kernel} plain features full ${features})
    add_boot(${kernel} plain quiet full ${quiet})
    add_boot(${kernel} plain kills full test_crashes.Kills)
    add_boot(${kernel} plain cycles full test_crashes.Cycles test_crashes.Recovery test_crashes.Takeovers)
    add_boot(${kernel} isolcpus kills full test_crashes.Kills.test_protect test_crashes.Kills.test_release
             test_repair test_changes.Changes)
    add_boot(${kernel} lockdown routes full test_routes test_intruders.Redirect)
    add_boot(${kernel} nobpflsm routes full test_routes test_repair.Repair.test_slice_that_claims_the_core)
    add_boot(${kernel} cgroupv1 routes full test_routes test_admission test_crashes.Recovery
             test_changes.Hotplug test_services.Services.test_unit_is_admitted_by_name_and_left_as_it_was)
    add_boot(${kernel} hardware main full test_quieting.Hardware test_interruptions.Disk test_misses.Disk
             test_window.Window.test_asks_whom_to_keep_and_allows_an_intruder)
    add_boot(${kernel} kvm main full test_hypercalls test_vms test_doctor test_audit)
    add_boot(${kernel} hyperv main full test_hyperv)
    add_boot(${kernel} nosystemd main full test_without_systemd)
    # It is among the longest, so it starts first.
    set_tests_properties(guest-${kernel}-kvm-main PROPERTIES COST 2000)
endforeach()
add_boot(7.2 testing-isolcpus main full ${main_job} test_routes test_undo test_real_time)
add_boot(7.3 testing main full ${main_job} test_routes test_quieting.Network test_tuned.Beside)
add_boot(7.3 kvm quiet full ${quiet} test_senders.VmExits test_doctor)
add_boot(7.3 hardware main full test_quieting.Hardware
         ${window}.test_explains_a_busy_sibling_and_takes_it_offline)
add_boot(7.3-rt testing main full ${main_job} test_routes test_accounting test_preempt_rt test_real_time)
add_boot(7.3-arm64 arm64 main full ${main_job} test_routes test_accounting.Accounting.test_counts_agree_with_proc
         test_senders.Senders.test_ipi_is_no_device test_senders.Senders.test_ksm)
set_tests_properties(guest-7.3-arm64-arm64-main PROPERTIES FIXTURES_REQUIRED arm64)
add_boot(7.3 busy tuned full test_tuned.Against.test_no_more_interruptions_than_tuned
         test_tuned.Against.test_both_kinds_of_partition)
add_boot(7.3 busy-tuned tuned full test_tuned.Against.test_no_more_interruptions_than_tuned)
add_boot(7.3 busy-isolcpus tuned full test_tuned.Against.test_with_isolcpus)
add_boot(7.3 testing tenants full test_libvirt test_containers test_audio
         test_walkthroughs.ServiceOrVm test_walkthroughs.Audio)
add_boot(7.3 testing workloads full test_rules test_changes ${services})
add_boot(7.3 testing suspend full test_timekeeping.Suspend)
add_boot(6.12 plain write-faults full test_write_faults)
add_boot(6.12 plain bad-day full test_bad_day)
set_tests_properties(guest-6.12-plain-bad-day PROPERTIES COST 2000)
add_boot(6.12 plain package full test_package --packages ${PACKAGES_FOLDER})
set_tests_properties(guest-6.12-plain-package PROPERTIES FIXTURES_REQUIRED packages)

add_test(NAME guest-harness COMMAND ${SYSTEM_PYTHON} -B -m unittest harness.test_verdict harness.test_watchdog
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(guest-harness PROPERTIES LABELS unit)
