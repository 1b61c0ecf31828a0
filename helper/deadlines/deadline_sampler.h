#pragma once

#include "helper/deadlines/deadline_check.h"
#include "helper/ebpf/cycle_programs.h"
#include "helper/ebpf/monitor.h"

namespace coreshield {

/// Follows the threads of those subscribers that ask for cycles, and adds misses and waits to their
/// samples. It must not outlive the monitor that it is configured with.
class DeadlineSampler {
public:
    static constexpr std::size_t maxFollowers = CS_MAX_FOLLOWERS;

    /// Says whether that has interrupted CPUs. While `protecting`, the programs stay attached.
    bool configure(Monitor* monitor, const std::vector<Subscription>& subscriptions,
                   const Admitted& admitted, bool protecting);
    /// `ending` are the subscriptions that are about to end or change.
    void read(Monitor& monitor, const Monitor::Reading& reading,
              const std::vector<Subscription>& ending);
    void addTo(Sample& sample, const Subscription& subscription) const;
    std::vector<Note> shortcomings() const;

private:
    struct Follower {
        Subscription subscription;
        DeadlineCheck check;
        std::set<Pid> roots;
        std::optional<Deadlines> deadlines; // These two are of the latest reading.
        Waits waits;
    };

    void carryOver(const std::vector<Subscription>& subscriptions);
    void follow(MemberTable members);
    std::vector<Cycle> takeEvents(CyclePrograms::Batch batch, const Monitor::Reading& reading,
                                  SchedulingHistory& history);
    void addWaits(const MissExplainer& explainer, std::uint64_t nowNs);
    std::vector<MarkedLoops::Reading> readMarks(MemberTable members, std::uint64_t nowNs);

    Loaded<CyclePrograms> programs_;
    std::map<std::size_t, Follower> followers_; // By their bits' numbers.
    Admitted admitted_;
    std::optional<SchedulingHistory> history_;
    std::vector<cs_cycle_event> early_;         // They came after the reading's moment.
    std::map<Pid, std::uint64_t> waitsUntilNs_; // By thread: how far they have been added up.
    MarkedLoops marks_;
    std::map<Pid, std::uint64_t>
        searches_; // By process: the readings since it, or its program, began.
    std::uint64_t readings_ = 0;
    bool isVirtual_ = false;
};

} // namespace coreshield
