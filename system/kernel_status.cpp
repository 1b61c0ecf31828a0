#include "system/kernel_status.h"

#include "base/rows.h"
#include "base/translation.h"
#include "system/knob_search.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

enum class Stay { Managed, NoVector, Pending, Other };

Stay whyItStays(const Knob& irq, const CpuSet& cpus, const IrqRefusals& refusals) {
    if (const auto refusal = refusals.find(irq.path); refusal != refusals.end()) {
        if (refusal->second == ENOSPC) {
            return Stay::NoVector;
        }
        return isManagedIrq(refusal->second) ? Stay::Managed : Stay::Other;
    }
    return CpuSet::fromKernel(irq.read().value_or("")).intersects(cpus) ? Stay::Other
                                                                        : Stay::Pending;
}

Note noteOn(Stay stay, const std::string& irqs, const CpuSet& cpus) {
    const auto about = [&](const std::string& pattern) {
        return filled(pattern, cpus.label(), irqs);
    };
    switch (stay) {
    case Stay::Managed:
        return {"device-irqs",
                about(translate("status", "%1 can still be interrupted by %2, which the kernel "
                                          "manages and lets no one move.")),
                filled(translate("status",
                                 "A device's queue fires for I/O begun on its own CPUs: do the I/O "
                                 "elsewhere, or boot with isolcpus=managed_irq,%1."),
                       cpus.toString())};
    case Stay::NoVector:
        return {"device-irqs",
                about(translate("status", "%1 can still be interrupted by %2, because the other "
                                          "CPUs have no interrupt vector free.")),
                translate("status", "Protect fewer CPUs, or give the devices fewer queues.")};
    case Stay::Pending:
        return {"pending-irqs",
                about(translate("status", "%1 can still be interrupted by %2 once more: a move "
                                          "takes effect at the next interrupt.")),
                ""};
    default:
        return {
            "device-irqs", about(translate("status", "%1 can still be interrupted by %2.")),
            translate("status", "Use /proc/irq/N/smp_affinity_list, or boot with irqaffinity=.")};
    }
}

std::vector<Note> deviceIrqs(const CpuSet& cpus, const IrqRefusals& refusals) {
    constexpr std::size_t mostNamed = 8;
    std::map<Stay, std::vector<std::string>> groups;
    for (const Knob& irq : findIrqs()) {
        const Path effective = Path(irq.path).replace_filename("effective_affinity_list");
        if (CpuSet::fromKernel(readValue(effective)).intersects(cpus)) {
            groups[whyItStays(irq, cpus, refusals)].push_back(irq.label);
        }
    }
    std::vector<Note> notes;
    for (auto& [stay, labels] : groups) {
        if (labels.size() > mostNamed) {
            labels[mostNamed] =
                filled(translate("status", "and %1 more"), labels.size() - mostNamed);
            labels.resize(mostNamed + 1);
        }
        notes.push_back(noteOn(stay, fmt::to_string(fmt::join(labels, ", ")), cpus));
    }
    return notes;
}

} // namespace

bool isManagedIrq(int code) {
    return code == EIO || code == EPERM;
}

std::string notReserved(const CpuSet& cpus, const std::string& flaw) {
    return filled(translate("status", "The kernel does not reserve %1: %2."), cpus.label(), flaw);
}

std::optional<Note> splitCore(const CpuSet& cpus) {
    const CpuSet whole = Machine::read().wholeCores(cpus);
    if (whole == cpus) {
        return std::nullopt;
    }
    return Note{
        "smt-sibling",
        filled(translate("status", "Programs on %1 share a physical core with %2, and slow it."),
               (whole - cpus).label(), cpus.label()),
        filled(translate("status", "Protect %1 to have whole cores."), whole.toString())};
}

std::vector<Note> fixedNoise(const CpuSet& cpus) {
    std::vector<Note> notes;
    if (auto note = splitCore(cpus)) {
        notes.push_back(std::move(*note));
    }
    if (const CpuSet ticking = cpus - Machine::read().tickless; !ticking.empty()) {
        notes.push_back(
            {"tick",
             filled(translate("status", "The timer tick still interrupts %1."), ticking.label()),
             filled(translate("status", "Boot with nohz_full=%1 to stop it."), cpus.toString())});
    }
    notes.push_back(
        {"per-cpu-threads",
         translate("status",
                   "Per-CPU kernel threads, such as kworker and ksoftirqd, cannot move. They run "
                   "when the kernel has work there."),
         translate("status", "Keep I/O, timers and page faults out of the workload's loop.")});
    return notes;
}

std::vector<Note> remainingNoise(const CpuSet& cpus, const IrqRefusals& refusals) {
    if (cpus.empty()) {
        return {};
    }
    std::vector<Note> notes = deviceIrqs(cpus, refusals);
    append(notes, fixedNoise(cpus));
    return notes;
}

Status statusFromKernel() {
    Status status;
    for (const Reservation& each : Reservation::all()) {
        const std::string flaw = each.flaw();
        status.add({.cpus = each.cpus,
                    .state = flaw.empty() ? State::Protected : State::Partial,
                    .problem = flaw.empty() ? flaw : notReserved(each.cpus, flaw)});
    }
    status.remaining = remainingNoise(status.cpus);
    return status;
}

} // namespace coreshield
