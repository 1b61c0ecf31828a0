#include "helper/ebpf/name_resolver.h"

#include "base/text.h"
#include "helper/ebpf/interrupt_names.h"
#include "helper/ebpf/record_text.h"
#include "system/cgroups.h"

#include <fmt/format.h>
#include <sched.h>

namespace coreshield {
namespace {

constexpr std::size_t maxRememberedStarts = 4096;
constexpr std::uint64_t startMemoryNs = 5'000'000'000; // Later, the PID may be another's.
constexpr const char* foreignName = "(other tasks)";

/// `prio` is the kernel's, and so includes what the thread has inherited through a lock.
void setScheduling(Actor& actor, int policy, int prio) {
    constexpr int lowestRealTime = 99;
    constexpr int niceZero = 120;
    constexpr int extPolicy = 7; // SCHED_EXT
    if (prio < 0) {
        actor.policy = Policy::Deadline;
    } else if (prio <= lowestRealTime) {
        actor.policy = policy == SCHED_RR ? Policy::RoundRobin : Policy::Fifo;
        actor.priority = lowestRealTime - prio;
    } else {
        actor.policy = policy == SCHED_BATCH ? Policy::Batch : Policy::Other;
        actor.policy = policy == SCHED_IDLE ? Policy::Idle : actor.policy;
        actor.policy = policy == extPolicy ? Policy::Ext : actor.policy;
        actor.priority = prio - niceZero;
    }
}

Actor identityOf(const cs_actor& actor) {
    if (actor.pid == 0 && (actor.flags & CS_ACTOR_IDLE) == 0) {
        return {.cpu = actor.cpu, .name = foreignName};
    }
    const std::string name = textOf(actor.name);
    Actor named{actor.pid, actor.tid, actor.parent,
                actor.uid, actor.cpu, name.empty() ? "(no name)" : name};
    if (actor.rank != 0 && (actor.flags & CS_ACTOR_IDLE) == 0) {
        setScheduling(named, actor.policy, actor.rank - CS_RANK_OFFSET);
    }
    return named;
}

/// By the kernel's enum tick_dep_bits.
Reason tickReason(std::uint64_t dependency) {
    constexpr std::array reasons{Reason::TickPosixTimer,   Reason::TickPerf,
                                 Reason::TickSeveralTasks, Reason::TickUnstableClock,
                                 Reason::TickRcu,          Reason::TickRcu};
    const auto bit = static_cast<std::size_t>(std::countr_zero(dependency));
    return bit < reasons.size() ? reasons.at(bit) : Reason::Tick;
}

} // namespace

NameResolver::NameResolver(CpuSet tickless, std::function<std::string(std::uint64_t)> symbolAt)
    : tickless_(std::move(tickless)), symbolAt_(std::move(symbolAt)) {}

void NameResolver::forgetLookups(std::uint64_t now) {
    while (!started_.empty() && (started_.size() > maxRememberedStarts ||
                                 started_.front().monotonicNs + startMemoryNs < now)) {
        started_.pop_front();
    }
    causes_.clear();
    origins_.clear();
}

ProgramStart NameResolver::name(const cs_exec& exec) {
    ProgramStart start{exec.monotonic_ns, identityOf(exec.actor)};
    if (exec.actor.pid != 0) {
        start.actor.executable = pathOf(exec.origin);
        start.actor.unit = textOf(exec.origin.unit);
        started_.push_back(start);
    }
    if (exec.actor.pid != 0 && exec.actor.parent != 0) {
        start.parentName = textOf(exec.parent_name);
        start.parentUid = exec.parent_uid;
    }
    return start;
}

Interruptions NameResolver::name(const InterruptionBuilder::Batch& batch, Cpu cpu) {
    Interruptions named{.lengths = batch.lengths,
                        .openNs = batch.openNs,
                        .foreignSwitches = batch.foreignSwitches,
                        .missedSwitches = batch.missedSwitches,
                        .throttles = batch.throttles};
    for (const auto& [cause, lengths] : batch.causes) {
        named.causes.push_back({.cause = name(cause, cpu), .lengths = lengths});
    }
    for (const RawInterruption& raw : batch.records) {
        Interruption& record =
            named.records.emplace_back(Interruption{.startNs = raw.startNs,
                                                    .lengthNs = raw.lengthNs,
                                                    .unlistedSegments = raw.unlistedSegments});
        for (const RawSegment& segment : raw.timeline) {
            record.timeline.push_back(
                {name(segment.cause, cpu),
                 segment.actor ? name(*segment.actor) : std::optional<Actor>(), segment.startNs,
                 segment.lengthNs, segment.ownNs, segment.depth});
        }
    }
    return named;
}

const Cause& NameResolver::name(const RawCause& raw, Cpu cpu) {
    const auto [entry, isNew] = causes_.try_emplace({raw, cpu}, Cause{.kind = raw.kind});
    Cause& cause = entry->second;
    if (!isNew) {
        return cause;
    }
    cause.functions = functionsOf(raw);
    if (raw.kind == CauseKind::Task || raw.kind == CauseKind::KernelThread) {
        const std::string name = textOf(raw.name);
        cause.name = name.empty() ? foreignName : name;
        cause.uid = name.empty() ? std::nullopt : std::optional(raw.id);
    } else if (raw.kind == CauseKind::HardIrq) {
        const auto source =
            raw.id < CS_VECTORS ? nameVector(raw.id) : nameLine(raw.id - CS_VECTORS);
        cause.name = source.name;
        cause.description = source.description;
        cause.reason = reasonOf(raw, cause, cpu);
    } else if (raw.kind == CauseKind::SoftIrq) {
        cause.name = nameSoftirq(raw.id).name;
    } else if (raw.kind == CauseKind::Nmi) {
        cause.name = "NMI";
    }
    return cause;
}

std::vector<std::string> NameResolver::functionsOf(const RawCause& raw) {
    std::vector<std::string> names;
    for (const std::uint64_t address : raw.functions) {
        // The kernel prints the address itself if it has no name for it.
        if (const std::string name = address != 0 ? symbolAt_(address) : "";
            !name.empty() && !name.starts_with("0x")) {
            names.push_back(name);
        }
    }
    std::ranges::sort(names);
    return names;
}

std::optional<Reason> NameResolver::reasonOf(const RawCause& raw, const Cause& cause,
                                             Cpu cpu) const {
    if (raw.reason >= Reason::Ksm) {
        return raw.reason;
    }
    if (raw.flushedTlb) {
        return Reason::TlbShootdown;
    }
    for (const std::string& function : cause.functions) {
        if (function == "tick_sched_timer" || function.starts_with("tick_nohz_")) {
            return tickless_.contains(cpu) ? tickReason(raw.tickDependency)
                                           : Reason::TickNotNohzFull;
        }
    }
    if (cause.functions.size() == 1 && cause.functions[0] == "sched_ttwu_pending") {
        return Reason::Reschedule; // A wake-up that came as a function call.
    }
    return raw.reason;
}

Actor NameResolver::name(const cs_actor& actor) {
    Actor named = identityOf(actor);
    if (actor.pid != 0 && (actor.flags & CS_ACTOR_KERNEL) == 0) {
        const auto [entry, isNew] = origins_.try_emplace(actor.pid);
        if (isNew) {
            entry->second = originOf(actor);
        }
        named.executable = entry->second.executable;
        named.unit = entry->second.unit;
    }
    return named;
}

NameResolver::Origin NameResolver::originOf(const cs_actor& actor) const {
    std::error_code gone;
    const Path file = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", actor.pid), gone);
    if (!gone) {
        return {printable(file.native(), CS_PATH_BYTES),
                printable(Path(unitPathOf(actor.pid)).filename().native(), CS_UNIT_BYTES)};
    }
    const auto found =
        std::find_if(started_.rbegin(), started_.rend(), [&](const ProgramStart& each) {
            return each.actor.pid == actor.pid && each.actor.uid == actor.uid;
        });
    return found != started_.rend() ? Origin{found->actor.executable, found->actor.unit} : Origin{};
}

} // namespace coreshield
