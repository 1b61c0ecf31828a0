#pragma once

#include "helper/protection/backoff.h"
#include "helper/protection/findings.h"
#include "helper/protection/open_journal.h"

namespace coreshield {

/// What irqbalance answers to "setup".
struct IrqbalanceSetup {
    static std::optional<IrqbalanceSetup> parse(std::string_view reply);

    std::chrono::seconds interval{};
    CpuSet banned;
};

/// Has irqbalance, which ignores cpusets, avoid the protected CPUs. It forgets that on a restart.
class Irqbalance {
public:
    explicit Irqbalance(OpenJournal& journal) : journal_(journal) {}

    /// With no CPU reserved, gives it back the bans that it had.
    void apply(const CpuSet& reserved, News& news);
    void report(Health& health) const;

private:
    void steer(Pid pid, const CpuSet& reserved, News& news);

    OpenJournal& journal_;
    Ban lifted_; // It goes on showing a ban until its next round.
    std::optional<Backoff::Clock::time_point> toldAt_;
    Backoff backoff_;
    bool contested_ = false;
    bool wasSteering_ = false;
    std::optional<Trouble> trouble_;
};

} // namespace coreshield
