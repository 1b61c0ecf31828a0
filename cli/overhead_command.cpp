#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "system/machine.h"
#include "system/reservation.h"
#include "system/self_placement.h"

#include <cmath>
#include <fmt/format.h>

namespace coreshield {
namespace {

void printOverhead(const Overhead& overhead) {
    const auto intervalNs = static_cast<double>(overhead.intervalNs);
    const auto share = [&](std::uint64_t ns) {
        return fmt::format("{:.3f}%", 100 * static_cast<double>(ns) / intervalNs);
    };
    const auto megabytes = [](std::uint64_t bytes) {
        return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
    };
    Table hooks({"HOOK", ">RUNS/S", ">EACH", ">OF A CPU"});
    std::uint64_t ebpfNs = 0;
    for (const auto& [hook, runs, ns] : overhead.hooks) {
        ebpfNs += ns;
        if (runs > 0) {
            hooks.add({hook, formatRate(static_cast<double>(runs) * 1e9 / intervalNs),
                       formatDuration(ns / runs), share(ns)});
        }
    }
    Table parts({"PART", ">OF A CPU", ">MEMORY"});
    parts.add({"helper", share(overhead.helperCpuNs), megabytes(overhead.helperResidentBytes)});
    parts.add({"eBPF", share(ebpfNs), megabytes(overhead.ebpfBytes)});
    console::print("What Core Shield took in {}:\n\n", formatDuration(overhead.intervalNs));
    parts.print("  ");
    if (overhead.hooks.empty()) {
        console::print("\nNo eBPF program is attached. To see what watching takes, add --cpus.\n");
    } else if (ebpfNs > 0) {
        console::print(
            "\nThe eBPF programs, summed over all CPUs, with the kernel's timing of them:\n\n");
        hooks.print("  ");
    }
}

} // namespace

int overheadCommand(const Options& options) {
    const double seconds = options.seconds.value_or(5);
    Overhead::requireLength(seconds);
    const CpuSet cpus = options.cpus ? Machine::read().parseCpus(*options.cpus) : CpuSet{};
    SelfPlacement().keepOff(cpus);
    Client client;
    if (!cpus.empty()) {
        // A trace of nothing is a plain watch, under the password that is needed anyway.
        const TraceOptions nothing{.interruptions = false};
        requireFeature(ask<Status>(client, &Client::trace, cpus, Pid{0}, nothing),
                       feature::monitor);
    }
    if (const CpuSet held = protectedCpus(); !held.empty()) {
        warn(fmt::format("This interrupts {} a few times, as it begins and as it ends.",
                         held.label()));
    }
    const auto overhead = ask<Overhead>(client, &Client::overhead,
                                        static_cast<std::uint32_t>(std::lround(seconds * 1e3)));
    options.json ? printJson(toJson(overhead)) : printOverhead(overhead);
    return exitDone;
}

} // namespace coreshield
