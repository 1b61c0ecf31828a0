find_package(spdlog REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

add_library(coreshield_common STATIC
    allowance.cpp
    cpu_set.cpp
    doctor/activity.cpp
    doctor/audit.cpp
    doctor/boot_parameters.cpp
    doctor/capture.cpp
    doctor/check_audit.cpp
    doctor/check_boot.cpp
    doctor/check_cores.cpp
    doctor/check_hypervisor.cpp
    doctor/check_kernel.cpp
    doctor/check_speed.cpp
    doctor/diagnosis.cpp
    doctor/files_of.cpp
    doctor/hypervisor.cpp
    draft.cpp
    error.cpp
    files.cpp
    held_command.cpp
    html.cpp
    hypercalls/campaign.cpp
    hypercalls/trial.cpp
    intruder.cpp
    kernel/affinity.cpp
    kernel/cgroups.cpp
    kernel/kernel_status.cpp
    kernel/knob.cpp
    kernel/machine.cpp
    kernel/partition.cpp
    kernel/pidfd.cpp
    kernel/proc_counters.cpp
    kernel/proc_sampler.cpp
    kernel/process.cpp
    kernel/reservation.cpp
    kernel/residents.cpp
    kernel/topology.cpp
    kernel/units.cpp
    lab/findings.cpp
    lab/lesson.cpp
    lab/loads.cpp
    lab/page.cpp
    noise.cpp
    output_file.cpp
    overhead.cpp
    preview.cpp
    protect_options.cpp
    recommendation.cpp
    recording/contents.cpp
    recording/digest.cpp
    recording/frames.cpp
    recording/recorder.cpp
    recording/recording.cpp
    report/charts.cpp
    report/comparison.cpp
    report/csv.cpp
    report/pages.cpp
    report/saving.cpp
    report/trace.cpp
    rule.cpp
    sample.cpp
    stop_request.cpp
    subject.cpp
    text.cpp
    trace/budget.cpp
    trace/cause.cpp
    trace/gap_ledger.cpp
    trace/histogram.cpp
    trace/interruptions.cpp
    trace/probe.cpp
    trace/trace_options.cpp
    trace/trace_words.cpp
    translation.cpp
    vms/steal_meter.cpp
    vms/trips.cpp
    vms/virtual_machine.cpp)
compile_by_folder(coreshield_common)
target_link_libraries(coreshield_common PUBLIC spdlog::spdlog nlohmann_json::nlohmann_json
                      PRIVATE PkgConfig::ZSTD)
target_include_directories(coreshield_common SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_sources(coreshield_common PRIVATE hypercalls/injector.cpp hypercalls/tiny_vm.cpp)
    # It runs in a VM that has nothing else, whatever the build type.
    set_source_files_properties(hypercalls/injector.cpp PROPERTIES COMPILE_OPTIONS
        "-O2;-fno-lto;-fno-stack-protector;-fno-sanitize=all;-fno-jump-tables;-fcf-protection=none;-mno-sse")
endif()
