#pragma once

#include "helper/protection/backoff.h"
#include "helper/protection/health.h"
#include "helper/protection/irqbalance_socket.h"
#include "helper/protection/journal_file.h"

namespace coreshield {

/// Has irqbalance, which ignores cpusets, avoid the protected CPUs. It forgets that on a restart.
class Irqbalance {
public:
    explicit Irqbalance(JournalFile& journal) : journal_(journal) {}

    /// With no CPU reserved, gives it back the bans that it had.
    void apply(const CpuSet& reserved, News& news);
    void report(Health& health) const;

private:
    /// Finds out which bans it has, if that is not known or someone else may have changed them.
    void learn();
    void tell(const CpuSet& reserved, News& news);
    bool isRecent(std::uint64_t sinceNs) const;

    JournalFile& journal_;
    Pid pid_ = 0;
    std::chrono::seconds interval_{10};
    FileDescriptor question_; // One that it has yet to answer.
    std::uint64_t askedNs_ = 0;
    Backoff backoff_;
    bool isNew_ = false;
    bool contested_ = false;
    bool wasSteering_ = false;
    std::optional<Trouble> trouble_;
};

} // namespace coreshield
