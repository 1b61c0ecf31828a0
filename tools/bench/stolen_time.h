#pragma once

#include "model/sample.h"

namespace coreshield::bench {

/// What was taken from one run.
struct Stolen {
    std::uint64_t ns = 0;
    std::uint64_t byProgramsNs = 0; // The rest is the kernel's, which the command may have caused.
    Delay largest{MissCause::OwnWork};
};

/// Lays the interruptions of a trace over runs, which need not begin or end with a sample.
class StolenTimeMeter {
public:
    /// Of a trace with a threshold of 0.
    void add(const Sample& sample);
    /// Whether all interruptions up to that moment have come.
    bool covers(std::uint64_t ns) const;
    /// In the order of time. It forgets what came before.
    Stolen take(std::uint64_t fromNs, std::uint64_t toNs);
    /// Bounds its memory during a long run, which is known to include this time.
    void condense(std::uint64_t fromNs, std::uint64_t toNs);
    /// The interruptions that were too many to be listed, and whose time is spread over their
    /// samples.
    std::uint64_t unlisted() const { return unlisted_; }

private:
    /// `ns` went to the cause, somewhere in this time.
    struct Piece {
        std::uint64_t fromNs = 0;
        std::uint64_t toNs = 0;
        std::uint64_t ns = 0;
        Cause cause;
    };

    void add(const Interruption& record);

    std::vector<Piece> pieces_;
    std::uint64_t latestNs_ = 0;
    std::uint64_t unlisted_ = 0;
};

} // namespace coreshield::bench
