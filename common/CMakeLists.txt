find_package(spdlog REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

add_library(coreshield_common STATIC
    affinity.cpp
    allowance.cpp
    cgroups.cpp
    cpu_set.cpp
    error.cpp
    files.cpp
    held_command.cpp
    kernel_status.cpp
    knob.cpp
    lab/findings.cpp
    lab/lesson.cpp
    lab/loads.cpp
    lab/page.cpp
    machine.cpp
    noise.cpp
    partition.cpp
    preview.cpp
    proc_counters.cpp
    proc_sampler.cpp
    process.cpp
    protect_options.cpp
    recommendation.cpp
    residents.cpp
    rule.cpp
    sample.cpp
    text.cpp
    topology.cpp
    trace/budget.cpp
    trace/cause.cpp
    trace/gap_ledger.cpp
    trace/histogram.cpp
    trace/interruptions.cpp
    trace/probe.cpp
    translation.cpp)
target_link_libraries(coreshield_common PUBLIC spdlog::spdlog nlohmann_json::nlohmann_json)
