#include "helper/service/sentry.h"

#include "common/kernel/affinity.h"
#include "common/kernel/units.h"

namespace coreshield {
namespace {

constexpr std::size_t maxRememberedMoves = 4096;

} // namespace

Sentry::Sentry(EventLoop& loop, const Journal& journal, Path intruderFile,
               std::function<void()> onMoves)
    : loop_(loop), journal_(journal), onMoves_(std::move(onMoves)),
      intruderFile_(std::move(intruderFile)) {
    try {
        log_ = IntruderLog::load(intruderFile_);
    } catch (const Error& error) {
        spdlog::warn("{} The list of intruders starts empty.", error.what());
    }
}

void Sentry::aim(bool isNeeded, const std::list<ProtectRequest>& underWay) {
    if (!isNeeded) {
        movesSource_.reset();
        redirect_.drop();
    }
    shield_.keep(isNeeded, {feature::shield, "Intruders cannot be listed",
                            "Where a partition holds a CPU, the kernel protects it all the same."});
    if (!shield_.programs) {
        return;
    }
    if (!movesSource_) {
        movesSource_ = loop_.watch(shield_.programs->movesFd(), onMoves_);
    }
    const Machine machine = Machine::read();
    Shield::Aim aim{.online = machine.online, .protectedCpus = cpusOf(journal_.protections)};
    for (const Workload& workload : journal_.workloads) {
        aim.grants[workload.cgroupId] = workload.cpus;
    }
    for (const Expectation& each : journal_.expected) {
        aim.expected[cgroupNameOf(each.subject)] = each.user.value_or(0);
        aim.kept = aim.kept | each.cpus;
    }
    shield_.programs->aim(aim);

    const auto redirects = [](const auto& each) {
        return has(each.options, ProtectOption::Redirect);
    };
    CpuSet redirected;
    for (const Protection& protection : journal_.protections) {
        redirected = redirects(protection) ? redirected | protection.cpus : redirected;
    }
    redirect_.keep(!redirected.empty() || std::ranges::any_of(underWay, redirects),
                   {"redirect", "Requests cannot be redirected", "They are refused instead."},
                   *shield_.programs);
    if (redirect_.programs) {
        redirect_.programs->aim(redirected, aim.protectedCpus, machine);
    }
}

std::optional<std::string> Sentry::whyNoGuard() const {
    if (shield_.programs) {
        return shield_.programs->whyNoGuard();
    }
    return shield_.whyNot ? std::optional<std::string>("the shield is not loaded") : std::nullopt;
}

void Sentry::require(const ProtectRequest& request) const {
    const auto refuse = [](const std::string& cause, const char* wayOut) {
        throw Error(ErrorKind::Unsupported, fmt::format("{} {}", cause, wayOut));
    };
    if (const auto why = whyNoGuard(); why && usesCgroupV1()) {
        refuse(
            fmt::format("Cores cannot be protected: cgroup v1 needs the eBPF guard, and {}.", *why),
            "Boot with systemd.unified_cgroup_hierarchy=1, or on WSL2 with cgroup_no_v1=all.");
    }
    const auto& why = shield_.whyNot ? shield_.whyNot : redirect_.whyNot;
    if (why && has(request.options, ProtectOption::Redirect)) {
        refuse(why->summary, "Leave out the option \"redirect\".");
    }
}

void Sentry::collect() {
    if (!shield_.programs) {
        return;
    }
    Shield::Harvest harvest = shield_.programs->collect();
    log_.count(harvest.requestsForAllCpus, harvest.lostEvents);
    for (Attempt& attempt : harvest.attempts) {
        if (const auto outcome = settle(attempt)) {
            attempt.intruder.outcome = *outcome;
            log_.add(std::move(attempt.intruder));
        }
    }
}

/// Empty if it was no intrusion, or if it got in and upkeep is to evict and list it.
std::optional<Outcome> Sentry::settle(Attempt& attempt) const {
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

bool Sentry::handleMoves(bool outOfDate) {
    Moves moves = shield_.programs ? shield_.programs->collectMoves() : Moves{};
    const bool isCrowded =
        waiting_.asked.size() + waiting_.given.size() + sightings_.left.size() > maxRememberedMoves;
    waiting_.areIncomplete = waiting_.areIncomplete || moves.areIncomplete || isCrowded;
    if (!isCrowded) {
        waiting_.asked.merge(moves.asked);
        waiting_.given.merge(moves.given);
        sightings_.left.merge(moves.left);
    }
    if (outOfDate) {
        return false;
    }
    moves = std::exchange(waiting_, {});
    bool needsUpkeep = moves.areIncomplete || !sightings_.left.empty();
    for (const Pid tid : moves.asked) {
        needsUpkeep = !trim(tid, true) || needsUpkeep;
    }
    for (const Pid tid : moves.given) {
        needsUpkeep = !trim(tid, false) || needsUpkeep;
    }
    return needsUpkeep;
}

bool Sentry::trim(Pid tid, bool hasAsked) {
    const CpuSet reserved = cpusOf(journal_.protections);
    const CpuSet mask = affinityOf(tid).value_or(CpuSet{});
    if (const Workload* workload = journal_.workloadAt(cgroupOf(tid).value_or(""))) {
        return workload->cpus.includes(mask) || setAffinity(tid, mask & workload->cpus);
    }
    if (!mask.intersects(reserved) || journal_.isExpected(tid, mask)) {
        return true;
    }
    // Upkeep lists these as it evicts them, and tells by PID 1 whether all masks were reset.
    if (reserved.includes(mask) || (tid == 1 && !hasAsked) ||
        TaskStat::read({tid, tid}).value_or(TaskStat{}).isIoWorker()) {
        return false;
    }
    if (hasAsked && sightings_.trimmed.size() < maxRememberedMoves) {
        sightings_.trimmed[tid] = mask;
    }
    // What the kernel has widened may have been pinned, and may have had children since.
    return setAffinity(tid, mask - reserved) && hasAsked;
}

Sightings Sentry::takeSightings() {
    sightings_.hasGuard = seesAll();
    return std::exchange(sightings_, {});
}

std::vector<Note> Sentry::unavailable() const {
    std::vector<Note> notes;
    for (const auto& why : {shield_.whyNot, redirect_.whyNot}) {
        if (why) {
            notes.push_back(*why);
        }
    }
    if (const auto why = whyNoGuard(); why && shield_.programs) {
        notes.push_back(
            {feature::guard, fmt::format("There is no guard, because {}.", *why),
             "Where no partition holds a CPU, intruders are evicted instead of refused."});
    }
    return notes;
}

IntruderReport Sentry::report() const {
    IntruderReport report = log_.report();
    report.whyUnavailable = shield_.whyNot ? shield_.whyNot->text() : "";
    return report;
}

std::optional<IntruderReport> Sentry::takeNews() {
    auto news = log_.takeNews();
    unsaved_ = unsaved_ || news;
    return news;
}

void Sentry::save() {
    if (unsaved_) {
        log_.save(intruderFile_);
        unsaved_ = false;
    }
}

} // namespace coreshield
