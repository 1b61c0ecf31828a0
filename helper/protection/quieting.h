#pragma once

#include "helper/protection/backoff.h"
#include "helper/protection/health.h"
#include "helper/protection/journal.h"

#include <functional>
#include <set>

namespace coreshield {

/// Keeps each knob at the value that the protections want, and remembers the one to go back to.
/// Whatever someone else sets meanwhile becomes the value to go back to.
class Quieting {
public:
    /// `commit` saves `ledger`.
    Quieting(std::vector<Setting>& ledger, std::function<void()> commit)
        : ledger_(ledger), commit_(std::move(commit)) {}

    /// Writes what differs. With no CPU reserved, that undoes everything; the ledger then keeps,
    /// and report() names, only what could not be put back.
    void apply(const KnobTargets& targets, News& news);
    void report(Health& health) const;

private:
    void writeWhatIsDue(KnobTargets targets, News& news);
    /// Returns the paths of the knobs that are new to the ledger.
    std::set<std::string> takeInKnobs(const KnobTargets& targets);
    bool needsWrite(Setting& setting, const KnobTargets& targets, const Machine& machine);

    std::vector<Setting>& ledger_;
    std::function<void()> commit_;
    CpuSet reserved_;
    Backoff backoff_;
    std::set<std::string> contested_; // Set by someone else, to a value that disturbs.
};

} // namespace coreshield
