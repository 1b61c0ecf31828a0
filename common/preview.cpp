#include "common/preview.h"

#include "common/cgroups.h"
#include "common/fields.h"
#include "common/kernel_status.h"
#include "common/knob.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

const OptionText& textOf(ProtectOption option) {
    return *std::ranges::find(optionTexts, option, &OptionText::option);
}

const char* costOf(Knob::Kind kind) {
    switch (kind) {
    case Knob::Kind::Watchdog:
        return "A lockup on a protected CPU is no longer reported.";
    case Knob::Kind::Governor:
        return textOf(ProtectOption::Performance).cost;
    case Knob::Kind::IdleLatency:
        return textOf(ProtectOption::ShallowIdle).cost;
    case Knob::Kind::Vmstat:
        return textOf(ProtectOption::SlowVmstat).cost;
    default:
        return "";
    }
}

Note reservation(const CpuSet& cpus, const ProtectOptions& options, const Machine& machine) {
    if (usesCgroupV1()) {
        return {"guard",
                fmt::format("Reserve {} with the eBPF guard, as cgroup v1 has no partitions.",
                            cpus.label()),
                "Any request that names a protected CPU is refused, even one for every CPU."};
    }
    const bool balanced = Partition::typeFor(cpus, options, machine) == "root";
    const bool pinned = cpus.size() > 1 && !balanced;
    return {"partition",
            fmt::format("Reserve {} as a cpuset partition{}.", cpus.label(),
                        cpus.size() == 1 ? ""
                        : balanced       ? ", with load balanced among them"
                                         : ", with no load balancing"),
            pinned ? textOf(ProtectOption::Pinned).cost : ""};
}

void addSettings(Preview& preview, const Wishes& wishes, const Machine& machine) {
    for (const Knob& knob : findKnobs(wishes)) {
        const auto now = knob.read();
        if (!now) {
            continue;
        }
        if (const std::string wanted = knob.wanted(*now, wishes, machine); wanted != *now) {
            preview.settings.push_back({knob, *now, wanted});
            preview.changes.push_back({std::string(nameOf(knob.kind)),
                                       fmt::format("{} {} from {} to {}.",
                                                   knob.kind == Knob::Kind::Irq ? "Move" : "Change",
                                                   knob.label, *now, wanted),
                                       costOf(knob.kind)});
        }
    }
}

} // namespace

Preview Preview::of(const CpuSet& cpus, const ProtectOptions& options) {
    const Machine machine = Machine::read();
    const Status status = statusFromKernel();
    Preview preview{.state = status.stateOf(cpus), .cpus = cpus, .remaining = fixedNoise(cpus)};
    if (status.cpus.intersects(cpus)) {
        const auto held = std::ranges::find_if(
            status.protections, [&](const auto& each) { return each.cpus.intersects(cpus); });
        requireWithin(cpus, held->cpus);
        if (!options.empty()) {
            preview.warnings.push_back({"options", "A protection takes no further options.",
                                        "Unless it has these already, release it first."});
        }
        return preview;
    }
    machine.requireHousekeeping(cpus, status.cpus);
    requireOptions(options, cpus);

    const Residents residents = Residents::find(cpus);
    preview.residents = residents.pinned;
    preview.warnings = residents.warnings;
    auto& changes = preview.changes;
    changes.push_back(reservation(cpus, options, machine));
    changes.push_back({"threads", fmt::format("Take {} out of the masks of all programs, and of "
                                              "the kernel threads that can move.",
                                              cpus.label())});
    if (has(options, ProtectOption::Redirect)) {
        const OptionText& text = textOf(ProtectOption::Redirect);
        changes.push_back({"redirect", std::string(text.effect) + ".", text.cost});
    }
    if (processNamed("irqbalance")) {
        changes.push_back(
            {"irqbalance", fmt::format("Tell irqbalance to avoid {}.", cpus.label())});
    }
    Wishes wishes{.reserved = status.cpus};
    wishes.add(cpus, options);
    addSettings(preview, wishes, machine);
    return preview;
}

} // namespace coreshield
