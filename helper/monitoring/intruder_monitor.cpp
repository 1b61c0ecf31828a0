#include "helper/monitoring/intruder_monitor.h"

#include "system/units.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::size_t maxRememberedEvents = 4096;

void keepShield(Loaded<Shield>& shield, bool needed) {
    shield.keep(needed, {feature::shield, "Intruders cannot be listed",
                         "Where a partition holds a CPU, the kernel protects it all the same."});
}

std::optional<Note> whatIsLost(const Loaded<Shield>& shield) {
    if (const auto why = shield.programs ? shield.programs->whyNoGuard() : std::nullopt) {
        return Note{feature::guard, fmt::format("There is no guard, because {}.", *why),
                    "Where no partition holds a CPU, intruders are evicted instead of refused."};
    }
    return shield.whyNot;
}

} // namespace

IntruderMonitor::IntruderMonitor(EventLoop& loop, ProtectionQueue& queue, Path intruderFile)
    : loop_(loop), queue_(queue), intruderFile_(std::move(intruderFile)) {
    try {
        log_ = IntruderLog::load(intruderFile_);
    } catch (const Error& error) {
        spdlog::warn("{} The list of intruders starts empty.", error.what());
    }
}

void IntruderMonitor::reconfigure() {
    const bool isNeeded = queue_.needsPrograms();
    if (!isNeeded) {
        eventSource_.reset();
        redirect_.drop();
    }
    keepShield(shield_, isNeeded);
    if (!shield_.programs) {
        return;
    }
    if (!eventSource_) {
        eventSource_ = loop_.watch(shield_.programs->eventsFd(), [this] { trimMasks(); });
    }
    const Machine machine = Machine::read();
    Shield::Config config{.online = machine.online, .protectedCpus = cpusOf(journal_.protections)};
    for (const Workload& workload : journal_.workloads) {
        config.grants[workload.cgroupId] = workload.cpus;
    }
    for (const ExpectedWorkload& each : journal_.expected) {
        config.expected[cgroupNameOf(each.subject)] = each.user.value_or(0);
        config.kept = config.kept | each.cpus;
    }
    shield_.programs->configure(config);

    const auto redirects = [](const auto& each) {
        return has(each.options, ProtectOption::Redirect);
    };
    const CpuSet redirected = cpusOf(journal_.protections, redirects);
    redirect_.keep(!redirected.empty() || std::ranges::any_of(queue_.protectsUnderWay(), redirects),
                   {"redirect", "Requests cannot be redirected", "They are refused instead."},
                   *shield_.programs);
    if (redirect_.programs) {
        redirect_.programs->configure(redirected, config.protectedCpus, machine);
    }
}

std::optional<std::string> IntruderMonitor::whyNoGuard() const {
    if (shield_.programs) {
        return shield_.programs->whyNoGuard();
    }
    return shield_.whyNot ? std::optional<std::string>("the shield is not loaded") : std::nullopt;
}

void IntruderMonitor::require(const ProtectRequest& request) const {
    if (const auto why = whyNoGuard(); why && usesCgroupV1()) {
        throw Error(ErrorKind::Unsupported,
                    "Cores cannot be protected: cgroup v1 needs the eBPF guard, and {}. Boot with "
                    "systemd.unified_cgroup_hierarchy=1, or on WSL2 with cgroup_no_v1=all.",
                    *why);
    }
    const auto& why = shield_.whyNot ? shield_.whyNot : redirect_.whyNot;
    if (why && has(request.options, ProtectOption::Redirect)) {
        throw Error(ErrorKind::Unsupported, "{} Leave out the option \"redirect\".", why->summary);
    }
}

std::optional<IntruderReport> IntruderMonitor::collect() {
    Shield::Batch batch = shield_.programs ? shield_.programs->collect() : Shield::Batch{};
    log_.count(batch.requestsForAllCpus, batch.lostEvents);
    for (Attempt& attempt : batch.attempts) {
        if (const auto outcome = settle(attempt)) {
            attempt.intruder.outcome = *outcome;
            log_.add(std::move(attempt.intruder));
        }
    }
    auto news = log_.takeNews();
    unsaved_ = unsaved_ || news;
    return news;
}

/// Empty if it was no intrusion, or if it got in and the reconciler is to evict and list it.
std::optional<Outcome> IntruderMonitor::settle(Attempt& attempt) const {
    Intruder& intruder = attempt.intruder;
    const auto workload =
        std::ranges::find(journal_.workloads, attempt.targetWorkloadId, &Workload::cgroupId);
    const CpuSet granted = workload != journal_.workloads.end() ? workload->cpus : CpuSet{};
    const CpuSet forbidden = cpusOf(journal_.protections) - granted;
    if (!intruder.asked.intersects(forbidden) ||
        (attempt.targetWorkloadId != 0 && granted.empty())) {
        return std::nullopt;
    }
    if (!attempt.succeeded) {
        return Outcome::Refused;
    }
    intruder.granted = granted.empty() ? intruder.granted - forbidden : intruder.granted & granted;
    if (intruder.granted.empty()) {
        return std::nullopt;
    }
    return attempt.redirected ? Outcome::Redirected : Outcome::Trimmed;
}

void IntruderMonitor::collectEvents() {
    AffinityEvents events = shield_.programs ? shield_.programs->collectEvents() : AffinityEvents{};
    guardReport_.hasSeenRequest = guardReport_.hasSeenRequest || events.hasSeenRequest;
    const bool isCrowded =
        waiting_.asked.size() + waiting_.given.size() + guardReport_.left.size() >
        maxRememberedEvents;
    waiting_.areIncomplete = waiting_.areIncomplete || events.areIncomplete || isCrowded;
    if (!isCrowded) {
        waiting_.asked.merge(events.asked);
        waiting_.given.merge(events.given);
        guardReport_.left.merge(events.left);
    }
}

void IntruderMonitor::trimMasks() {
    collectEvents();
    if (queue_.isOutOfDate()) {
        return;
    }
    const AffinityEvents events = std::exchange(waiting_, {});
    bool needsReconciling = events.areIncomplete || !guardReport_.left.empty();
    for (const Pid tid : events.asked) {
        needsReconciling = !trim(tid, true) || needsReconciling;
    }
    for (const Pid tid : events.given) {
        needsReconciling = !trim(tid, false) || needsReconciling;
    }
    if (needsReconciling && !journal_.protections.empty()) {
        queue_.reconcileSoon();
    }
}

bool IntruderMonitor::trim(Pid tid, bool hasAsked) {
    const CpuSet reserved = cpusOf(journal_.protections);
    const CpuSet mask = kernel().affinityOf(tid).value_or(CpuSet{});
    if (const Workload* workload = journal_.workloadOf(tid)) {
        return workload->cpus.includes(mask) || kernel().setAffinity(tid, mask & workload->cpus);
    }
    if (!mask.intersects(reserved) || journal_.isExpected(tid, mask)) {
        return true;
    }
    // The reconciler lists these as it evicts them, and tells by PID 1 if all masks were reset.
    if (reserved.includes(mask) || (tid == 1 && !hasAsked) ||
        TaskStat::read({tid, tid}).value_or(TaskStat{}).isIoWorker()) {
        return false;
    }
    if (hasAsked && guardReport_.trimmed.size() < maxRememberedEvents) {
        guardReport_.trimmed[tid] = mask;
    }
    // What the kernel has widened may have been pinned, and may have had children since.
    return kernel().setAffinity(tid, mask - reserved) && hasAsked;
}

GuardReport IntruderMonitor::takeGuardReport() {
    collectEvents();
    if (shield_.programs && shield_.programs->hasSkippedRuns()) {
        waiting_.areIncomplete = true;
    }
    guardReport_.hasGuard = seesAll();
    return std::exchange(guardReport_, {});
}

std::vector<Note> IntruderMonitor::unavailable() const {
    return present({whatIsLost(shield_), redirect_.whyNot});
}

std::vector<Note> IntruderMonitor::tryPrograms() {
    Loaded<Shield> shield;
    keepShield(shield, true);
    return present({whatIsLost(shield)});
}

IntruderReport IntruderMonitor::report() const {
    IntruderReport report = log_.report();
    report.whyUnavailable = shield_.whyNot ? shield_.whyNot->text() : "";
    return report;
}

void IntruderMonitor::save() {
    if (unsaved_) {
        log_.save(intruderFile_);
        unsaved_ = false;
    }
}

} // namespace coreshield
