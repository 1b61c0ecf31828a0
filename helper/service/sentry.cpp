#include "helper/service/sentry.h"

#include "common/kernel/affinity.h"

namespace coreshield {

Sentry::Sentry(Path intruderFile) : intruderFile_(std::move(intruderFile)) {
    try {
        log_ = IntruderLog::load(intruderFile_);
    } catch (const Error& error) {
        spdlog::warn("{} The list of intruders starts empty.", error.what());
    }
}

void Sentry::aim(const Protections& protections, const std::list<ProtectRequest>& underWay,
                 std::vector<Partition> partitions) {
    partitions_ = std::move(partitions);
    reserved_ = cpusOf(protections);
    CpuSet unpartitioned;
    CpuSet redirected;
    for (const Protection& protection : protections) {
        const auto found = std::ranges::find(partitions_, protection.cgroup, &Partition::cgroup);
        if (usesCgroupV1() || found == partitions_.end() || !found->flaw(protection.cpus).empty()) {
            unpartitioned = unpartitioned | protection.cpus;
        } else if (has(protection.options, ProtectOption::Redirect)) {
            redirected = redirected | protection.cpus;
        }
    }
    const auto redirects = [](const auto& each) {
        return has(each.options, ProtectOption::Redirect);
    };
    const bool protecting = !protections.empty() || !underWay.empty();
    if (!protecting) {
        redirect_.drop();
    }
    shield_.keep(protecting, {feature::shield, "Intruders cannot be listed",
                              "Protection holds all the same: the kernel enforces it."});
    guarded_ = whyNoGuard() ? CpuSet{} : unpartitioned;
    if (!shield_.programs) {
        return;
    }
    const Machine machine = Machine::read();
    std::set<std::uint64_t> ids;
    for (const Partition& partition : partitions_) {
        ids.insert(partition.id);
    }
    shield_.programs->aim(reserved_, guarded_, machine.online, ids);
    redirect_.keep(std::ranges::any_of(protections, redirects) ||
                       std::ranges::any_of(underWay, redirects),
                   {"redirect", "Requests cannot be redirected", "They are refused instead."},
                   *shield_.programs);
    if (redirect_.programs) {
        redirect_.programs->aim(redirected, reserved_, machine);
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

bool Sentry::collect(bool changingHands) {
    if (!shield_.programs) {
        return false;
    }
    Shield::Harvest harvest = shield_.programs->collect();
    log_.count(harvest.requestsForAllCpus, harvest.lostEvents);
    for (Attempt& attempt : harvest.attempts) {
        const auto outcome = settle(attempt, changingHands);
        // One that succeeded may have started others there.
        harvest.bypassed = harvest.bypassed || outcome == Outcome::Evicted;
        if (outcome) {
            attempt.intruder.outcome = *outcome;
            log_.add(std::move(attempt.intruder));
        }
    }
    return harvest.bypassed;
}

/// Empty if it was no intrusion. A target that did get in, through a broken partition, is moved
/// off.
std::optional<Outcome> Sentry::settle(Attempt& attempt, bool changingHands) const {
    Intruder& intruder = attempt.intruder;
    CpuSet forbidden = reserved_;
    for (const Partition& partition : partitions_) {
        if (partition.id == attempt.targetPartitionId) {
            forbidden = forbidden - partition.requested; // A workload may pin itself.
        }
    }
    if (!intruder.asked.intersects(forbidden)) {
        return std::nullopt;
    }
    if (!attempt.succeeded) {
        return Outcome::Refused;
    }
    if (!intruder.granted.intersects(forbidden)) {
        return attempt.redirected ? Outcome::Redirected : Outcome::Trimmed;
    }
    if (changingHands) {
        return std::nullopt;
    }
    const CpuSet rest = intruder.granted - forbidden;
    const CpuSet refuge = rest.empty() ? affinityOf(1).value_or(CpuSet{}) - forbidden : rest;
    const auto owner = TaskOwner::read(intruder.targetTid);
    if (owner && owner->pid == intruder.targetPid &&
        affinityOf(intruder.targetTid) == intruder.granted &&
        setAffinity(intruder.targetTid, refuge)) {
        intruder.granted = refuge;
        return Outcome::Evicted;
    }
    return std::nullopt; // It has ended or moved on; the status says that the partition is broken.
}

std::vector<Note> Sentry::unavailable() const {
    std::vector<Note> notes;
    for (const auto& why : {shield_.whyNot, redirect_.whyNot}) {
        if (why) {
            notes.push_back(*why);
        }
    }
    if (const auto why = whyNoGuard(); why && shield_.programs) {
        notes.push_back({feature::guard, fmt::format("There is no guard, because {}.", *why),
                         "Should a partition break, intruders are evicted instead of refused."});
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
