#pragma once

#include "helper/protection/journal.h"

namespace coreshield {

/// The steps that take the cpuset files from what they hold now to what some holders need. Planning
/// only reads, and any prefix of the steps can be planned onward from.
///
/// A partition below the top level needs the controller on all the way down, and its CPUs in the
/// cpuset.cpus.exclusive of each ancestor. systemd turns off a controller that none of its units
/// asks for. The kernel refuses that while a child has it on, so a holder that has no children of
/// ours gets an empty sibling that does: the anchor.
struct Handover {
    static constexpr const char* anchorName = "coreshield-anchor";

    struct Step {
        enum class Kind { Write, MakeCgroup, RemoveCgroup };

        Kind kind = Kind::Write;
        std::string cgroup;
        std::string file;
        std::string value;
    };

    static Handover plan(const Journal& journal, const CpuSet& online);

    /// All CPUs are given up before any is taken, as the kernel requires.
    std::vector<Step> steps;
    std::vector<Claim> claimsDuring; // To be journalled before the first step.
    std::vector<Claim> claimsAfter;
};

/// For cpuset.cpus.partition.
std::string partitionTypeOf(const Holder& holder);

} // namespace coreshield
