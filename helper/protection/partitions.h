#pragma once

#include "helper/protection/holders.h"
#include "helper/protection/journal_file.h"
#include "helper/protection/slices.h"

namespace coreshield {

/// Gives each protected CPU to its holder. It works from the journal and the kernel's files alone,
/// so the same call makes a change, finishes one after a crash, and repairs.
class Partitions {
public:
    Partitions(JournalFile& journal, Slices& slices) : journal_(journal), slices_(slices) {}

    bool hasGuard() const { return hasGuard_; }
    void setHasGuard(bool hasGuard) { hasGuard_ = hasGuard; }
    /// Whether the plan is not the one that was last applied.
    bool areOutOfDate() const { return plan() != journal_.holders; }
    /// A partition may be invalid all the same: read it back. The caller concludes the journal.
    void apply();

private:
    Holders plan() const;
    void handOver();

    JournalFile& journal_;
    Slices& slices_;
    bool hasGuard_ = true;
};

} // namespace coreshield
