#pragma once

#include "helper/protection/admitter.h"
#include "helper/protection/irqbalance.h"
#include "helper/protection/quieting.h"
#include "helper/protection/sweep_pace.h"

namespace coreshield {

enum class Depth {
    Quick,    // Reads a few files, and goes on only if one shows a change.
    Routine,  // Also looks at every knob, and at every thread if a sweep is due.
    Thorough, // Looks at all of them.
};

/// Brings the machine back to what the journal says, and notes what that took.
class Reconciler {
public:
    Reconciler(JournalFile& journal, Partitions& partitions, Admitter& admitter);

    void run(Depth depth);
    /// Sets all knobs as the present protections want them.
    void quiet();

    /// Some task has asked for a mask, which the ledger should learn.
    void hastenSweep() { pace_.hasten(); }

    /// After a change of masks or a sweep, this looks at every thread.
    Health health();
    News& news() { return news_; }

private:
    /// A stage that fails is tried again in each round, and makes the state partial meanwhile.
    void tryStage(const std::function<void()>& stage);
    bool noticeMachine();
    /// Returns those to list as intruders, should they be off the CPUs in the end.
    std::vector<Intruder> evictForeignTasks();
    void repairPartitions(const Protection& protection);
    /// Empty if its partitions hold.
    std::string causeOf(const Protection& protection) const;

    JournalFile& journal_;
    Partitions& partitions_;
    Admitter& admitter_;
    Quieting quieting_;
    Irqbalance irqbalance_;
    Backoff backoff_;
    SweepPace pace_;
    std::vector<ForeignTask> foreignTasks_;
    std::optional<std::uint64_t> disturbancesAtLook_; // When those were looked for.
    News news_;
    std::vector<Trouble> failures_;
    bool protecting_ = false;
    CpuSet online_;
    std::string resumes_;
    Backoff::Clock::time_point unsettledUntil_;
    // All by slice. A repair that has failed is tried again only when the cause has changed.
    std::map<std::string, std::string> unrepairable_;
    std::map<std::string, Trouble> backedOff_;
    std::map<std::string, std::optional<std::string>> rivals_;
};

} // namespace coreshield
