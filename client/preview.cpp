#include "client/preview.h"

#include "base/fields.h"
#include "base/rows.h"
#include "base/translation.h"
#include "system/cgroups.h"
#include "system/kernel_status.h"
#include "system/knob_search.h"

namespace coreshield {
namespace {

const OptionText& textOf(ProtectOption option) {
    return *std::ranges::find(optionTexts, option, &OptionText::option);
}

std::string costOf(ProtectOption option) {
    return translate("options", textOf(option).cost);
}

std::string costOf(Knob::Kind kind) {
    switch (kind) {
    case Knob::Kind::Watchdog:
        return translate("preview", "A lockup on a protected CPU is no longer reported.");
    case Knob::Kind::Governor:
        return costOf(ProtectOption::Performance);
    case Knob::Kind::IdleLatency:
        return costOf(ProtectOption::ShallowIdle);
    case Knob::Kind::Vmstat:
        return costOf(ProtectOption::SlowVmstat);
    case Knob::Kind::Boost:
    case Knob::Kind::NoTurbo:
        return costOf(ProtectOption::NoTurbo);
    case Knob::Kind::Online:
        return costOf(ProtectOption::OfflineSibling);
    default:
        return "";
    }
}

Note reservation(const CpuSet& cpus, const ProtectOptions& options, const Machine& machine) {
    if (!hasRemotePartitions()) {
        return {
            "guard",
            filled(translate("preview", "Reserve %1 with the eBPF guard, as no cpuset partition "
                                        "can reach a workload here."),
                   cpus.label()),
            translate("preview",
                      "A program that asks for these CPUs among others has them for a moment.")};
    }
    if (cpus.size() == 1) {
        return {"partition",
                filled(translate("preview", "Reserve %1 as a cpuset partition."), cpus.label())};
    }
    const bool isBalanced =
        !has(options, ProtectOption::Pinned) && !cpus.intersects(machine.isolated);
    const std::string pattern =
        isBalanced
            ? translate("preview", "Reserve %1 as a cpuset partition. Load is balanced among them "
                                   "for a workload that does not pin its threads.")
            : translate("preview", "Reserve %1 as a cpuset partition, with no load balancing.");
    return {"partition", filled(pattern, cpus.label()),
            isBalanced ? "" : costOf(ProtectOption::Pinned)};
}

void warnOfSiblings(Preview& preview, const CpuSet& siblings) {
    const AffectedPrograms affected =
        siblings.empty() ? AffectedPrograms{} : AffectedPrograms::find(siblings, false);
    std::vector<Note> warnings = affected.warnings;
    for (const PinnedTask& task : affected.pinned) {
        if (std::ranges::none_of(warnings, [&](const Note& each) {
                return each.summary.starts_with(task.label());
            })) {
            warnings.push_back({"sibling", filled(translate("preview", "%1 is pinned to %2."),
                                                  task.label(), task.cpus.label())});
        }
    }
    for (Note& warning : warnings) {
        warning.fix = filled(
            translate("preview", "The option offline-sibling takes %1 away until the release."),
            siblings.label());
    }
    append(preview.warnings, warnings);
}

std::string sentenceFor(const auto& setting, const KnobTargets& targets) {
    const auto& [knob, from, to] = setting;
    if (knob.kind == Knob::Kind::Online) {
        return filled(translate("preview", "Take %1 offline."),
                      (knob.cpus - targets.reserved).label());
    }
    return filled(knob.kind == Knob::Kind::Irq ? translate("preview", "Move %1 from %2 to %3.")
                                               : translate("preview", "Change %1 from %2 to %3."),
                  knob.label, from, to.empty() ? translate("preview", "none") : to);
}

void addSettings(Preview& preview, KnobTargets targets, const Machine& machine) {
    const std::vector<Knob> knobs = findKnobs(targets);
    for (const Knob& knob : knobs) {
        targets.offlined = targets.offlined | knob.offlines(targets);
    }
    for (const Knob& knob : knobs) {
        const auto now = knob.read();
        if (!now) {
            continue;
        }
        if (const std::string wanted = knob.wanted(*now, targets, machine); wanted != *now) {
            preview.settings.push_back({knob, *now, wanted});
            preview.changes.push_back({std::string(nameOf(knob.kind)),
                                       sentenceFor(preview.settings.back(), targets),
                                       costOf(knob.kind)});
        }
    }
}

} // namespace

Preview Preview::of(const CpuSet& asked, const ProtectOptions& options, bool keepsPinned) {
    const Machine machine = Machine::read();
    const Status status = statusFromKernel();
    Preview preview{.state = status.stateOf(asked), .cpus = asked, .remaining = fixedNoise(asked)};
    for (const ProtectionStatus& held : status.protections) {
        if (!held.cpus.intersects(asked)) {
            continue;
        }
        requireWithinOrAround(asked, held.cpus);
        if (!options.empty()) {
            preview.warnings.push_back(
                {"options", translate("preview", "A protection takes no further options."),
                 translate("preview", "Unless it has these already, release it first.")});
        }
    }
    const CpuSet cpus = asked - status.cpus;
    if (cpus.empty()) {
        return preview;
    }
    requireUnclaimed(cpus);
    machine.requireHousekeeping(cpus, status.cpus | foreignCpus());
    requireOptions(options, cpus);
    if (has(options, ProtectOption::OfflineSibling) ||
        (asked | status.cpus).includes(machine.wholeCores(asked))) {
        std::erase_if(preview.remaining, [](const Note& note) { return note.id == "smt-sibling"; });
    }

    const AffectedPrograms affected = AffectedPrograms::find(cpus, keepsPinned);
    preview.pinnedTasks = affected.pinned;
    append(preview.warnings, affected.warnings);
    if (has(options, ProtectOption::OfflineSibling)) {
        warnOfSiblings(preview, machine.wholeCores(cpus) - cpus);
    }
    auto& changes = preview.changes;
    changes.push_back(reservation(cpus, options, machine));
    changes.push_back(
        {"threads", filled(translate("preview", "Take %1 out of the masks of all programs, and of "
                                                "the kernel threads that can move."),
                           cpus.label())});
    if (has(options, ProtectOption::Redirect)) {
        changes.push_back({"redirect",
                           translate("options", textOf(ProtectOption::Redirect).effect) + ".",
                           costOf(ProtectOption::Redirect)});
    }
    if (processNamed("irqbalance")) {
        changes.push_back(
            {"irqbalance",
             filled(translate("preview", "Tell irqbalance to avoid %1."), cpus.label())});
    }
    KnobTargets targets{.reserved = status.cpus};
    targets.add(cpus, options);
    addSettings(preview, targets, machine);
    return preview;
}

} // namespace coreshield
