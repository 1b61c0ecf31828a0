#pragma once

#include "helper/protection/holders.h"
#include "helper/protection/open_journal.h"
#include "helper/protection/slices.h"

namespace coreshield {

/// Gives each protected CPU to its holder. It works from the journal and the kernel's files alone,
/// so the same call makes a change, finishes one after a crash, and repairs.
class Partitions {
public:
    Partitions(OpenJournal& journal, Slices& slices) : journal_(journal), slices_(slices) {}

    void setHasGuard(bool hasGuard) { hasGuard_ = hasGuard; }
    /// Whether the plan is not the one that was last applied.
    bool areOutOfDate() const { return plan() != journal_.holders; }
    /// A partition may be invalid all the same: read it back. The caller concludes the journal.
    void apply();

private:
    Holders plan() const;
    void handOver();

    OpenJournal& journal_;
    Slices& slices_;
    bool hasGuard_ = true;
};

} // namespace coreshield
