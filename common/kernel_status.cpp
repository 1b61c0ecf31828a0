#include "common/kernel_status.h"

#include "common/machine.h"
#include "common/proc_counters.h"
#include "common/text.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

std::optional<Note> deviceIrqs(const CpuSet& cpus) {
    constexpr std::size_t mostNamed = 8;
    std::vector<std::string> lines;
    for (const auto& row : CounterTable::parse(readValue("/proc/interrupts")).rows) {
        const auto targets =
            readValue(fmt::format("/proc/irq/{}/effective_affinity_list", row.name));
        if (CpuSet::fromKernel(targets).intersects(cpus)) {
            lines.push_back(fmt::format("{} ({})", row.name, row.description));
        }
    }
    if (lines.empty()) {
        return std::nullopt;
    }
    if (lines.size() > mostNamed) {
        lines[mostNamed] = fmt::format("and {} more", lines.size() - mostNamed);
        lines.resize(mostNamed + 1);
    }
    return Note{
        "device-irqs",
        fmt::format("Device IRQs still go to {}: {}.", cpus.label(), fmt::join(lines, ", ")),
        "Move them with /proc/irq/N/smp_affinity_list, or boot with irqaffinity=."};
}

} // namespace

ProtectionStatus judge(const Partition& partition, const CpuSet& cpus) {
    const std::string flaw = partition.flaw(cpus);
    if (flaw.empty()) {
        return {.cpus = cpus, .state = State::Protected};
    }
    return {.cpus = cpus,
            .state = State::Partial,
            .problem = fmt::format("Other programs can run on {}: {}. Release it, remove whatever "
                                   "else claims it, and protect it again.",
                                   cpus.label(), flaw)};
}

std::vector<Note> remainingNoise(const CpuSet& cpus) {
    std::vector<Note> notes;
    if (cpus.empty()) {
        return notes;
    }
    const Machine machine = Machine::read();
    const CpuSet whole = machine.wholeCores(cpus);
    if (whole != cpus) {
        notes.push_back({"smt-sibling",
                         fmt::format("A protected CPU shares its physical core with {}.",
                                     (whole - cpus).label()),
                         fmt::format("Protect {} to have whole cores.", whole.toString())});
    }
    if (auto note = deviceIrqs(cpus)) {
        notes.push_back(std::move(*note));
    }
    if (const CpuSet ticking = cpus - machine.tickless; !ticking.empty()) {
        notes.push_back({"tick",
                         fmt::format("The timer tick still interrupts {}.", ticking.label()),
                         fmt::format("Boot with nohz_full={} to stop it.", cpus.toString())});
    }
    notes.push_back({"per-cpu-threads",
                     "Per-CPU kernel threads, such as kworker and ksoftirqd, run when the kernel "
                     "has work there.",
                     ""});
    return notes;
}

Status statusFromKernel() {
    Status status;
    for (const Partition& partition : findPartitions()) {
        if (!partition.requested.empty()) {
            status.add(judge(partition, partition.requested));
        }
    }
    status.remaining = remainingNoise(status.cpus);
    return status;
}

} // namespace coreshield
