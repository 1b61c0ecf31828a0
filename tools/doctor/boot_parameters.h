// What a kernel command line asks for, read as the kernel reads it.
#pragma once

#include "base/cpu_set.h"

namespace coreshield::doctor {

struct BootWord {
    std::string text; // As it was written.
    std::string name; // With _ for -.
    std::string value;
    bool isForInit = false; // It stands after "--".
};

std::vector<BootWord> splitCommandLine(std::string_view text);

/// One of the parameters that take CPUs.
struct CpuRequest {
    std::string written; // Every mention of it; empty if there is none.
    CpuSet cpus;
    std::vector<std::string> mistakes; // Why it does less than it seems to.
};

struct BootParameters {
    /// `last` is the highest possible CPU.
    static BootParameters parse(std::string_view commandLine, Cpu last);

    CpuRequest isolcpus; // Its CPUs are those that the scheduler is to leave alone.
    CpuSet managedIrqs;  // Those that isolcpus=managed_irq keeps the queues of devices off.
    CpuRequest nohzFull;
    CpuRequest rcuNocbs;
    CpuRequest irqAffinity;
};

} // namespace coreshield::doctor
