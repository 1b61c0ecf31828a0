// Which running programs the admit rules mean.
#pragma once

#include "common/rule.h"
#include "helper/protection/plans.h"

namespace coreshield {

struct Match {
    Rule rule;
    AdmitRequest request;
    std::uint64_t startTicks = 0; // Of the task that was found to fit.
};

/// Throws, saying what to do, if `rule` cannot apply on this machine as it is now.
void requireUsable(const Rule& rule);

/// Throws if one of the `earlier` rules has already spoken for the CPUs, or for the program.
void requireNoOverlap(const Rule& rule, std::span<const Rule> earlier);

/// The protection that covers `cpus` and lasts until it is released.
const Protection* lastingProtection(const Journal& journal, const CpuSet& cpus);

/// Those of `candidates`, or of their threads, that fit a rule and are not admitted yet. A program
/// fits if it runs the very file that the rule's path names now, with nothing but the rule's user
/// ID.
std::vector<Match> findMatches(const std::vector<Rule>& rules, const Journal& journal,
                               const std::vector<Pid>& candidates);

} // namespace coreshield
