#pragma once

#include "base/ids.h"
#include "bpf/members_abi.h"

#include <set>

namespace coreshield {

/// The helper's side of bpf/members.h. `bits` are memberships, as in an entry.
class MemberTable {
public:
    explicit MemberTable(cs_members& shared) : shared_(&shared) {}

    /// Enters these processes, and their descendants.
    void add(const std::set<Pid>& roots, std::uint64_t bits);
    void remove(std::uint64_t bits);
    std::uint64_t membershipsOf(Pid pid) const;
    /// Those that have not ended.
    std::set<Pid> processesWith(std::uint64_t bits) const;
    /// How many processes have found no room.
    std::uint64_t overflows() const;

private:
    void enter(Pid pid, std::uint64_t bits);

    cs_members* shared_;
};

} // namespace coreshield
