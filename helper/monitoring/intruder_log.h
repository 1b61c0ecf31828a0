#pragma once

#include "base/files.h"
#include "model/intruder.h"

#include <set>

namespace coreshield {

/// The intruders since protection last began, with repeats counted in one row.
class IntruderLog {
public:
    /// The list outlives the helper, which exits soon after the last release.
    static IntruderLog load(const Path& file);
    void save(const Path& file) const;

    void add(Intruder intruder);
    void count(std::uint64_t requestsForAllCpus, std::uint64_t lostEvents);
    /// Removes the rows about a process that has now been admitted.
    void pardon(Pid pid);
    void clear();

    const IntruderReport& report() const { return report_; }
    /// What a subscriber needs to catch up with the changes since the last call, if there are any.
    std::optional<IntruderReport> takeNews();

private:
    IntruderReport report_;
    std::uint64_t lastId_ = 0;
    std::set<std::uint64_t> changedIds_;
    bool changed_ = false;
    bool rowsRemoved_ = false;
};

} // namespace coreshield
