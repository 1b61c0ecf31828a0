find_package(spdlog REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

add_library(coreshield_common STATIC
    affinity.cpp
    allowance.cpp
    cgroups.cpp
    cpu_set.cpp
    error.cpp
    files.cpp
    kernel_status.cpp
    knob.cpp
    machine.cpp
    partition.cpp
    preview.cpp
    proc_counters.cpp
    proc_sampler.cpp
    process.cpp
    protect_options.cpp
    residents.cpp
    rule.cpp
    sample.cpp
    text.cpp)
target_link_libraries(coreshield_common PUBLIC spdlog::spdlog nlohmann_json::nlohmann_json)
