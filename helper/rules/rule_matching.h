// Which running programs the admit rules mean.
#pragma once

#include "helper/protection/plans.h"
#include "helper/rules/exec_gate.h"
#include "model/rule.h"

namespace coreshield {

struct Match {
    Rule rule;
    AdmitRequest request;
    Pid pid = 0; // Of a process of the workload.
};

/// Throws, saying what to do, if `rule` cannot apply on this machine as it is now.
void requireUsable(const Rule& rule);

/// Throws if one of the `earlier` rules has already spoken for the CPUs, or for the program.
void requireNoOverlap(const Rule& rule, std::span<const Rule> earlier);

/// What those two say of `rule`, which is one of `rules`. Empty if it can apply.
std::string obstacleTo(const Rule& rule, std::span<const Rule> rules);

/// The protection that covers `cpus` and lasts until it is released.
const Protection* lastingProtection(const Journal& journal, const CpuSet& cpus);

/// The units and VMs that may pin themselves as they start.
std::vector<ExpectedWorkload> expectationsOf(const std::vector<Rule>& rules,
                                             const Journal& journal);

/// Whether `rule` is for a program as a whole, which can be admitted before it runs.
bool appliesAtExec(const Rule& rule);
/// The rule for a process that is about to run `file`. One that runs as root fits on trial, as a
/// daemon may yet become the rule's user, unless that would disturb a workload.
std::optional<Match> matchExec(const std::vector<Rule>& rules, const Journal& journal, Pid pid,
                               const FileId& file);

/// Those of `candidates`, or of their threads, that fit a rule and are not admitted yet. A program
/// fits if it runs the very file that the rule's path names now, with nothing but the rule's user
/// ID. The candidate 0 stands for every unit, container and libvirt VM.
std::vector<Match> findMatches(const std::vector<Rule>& rules, const Journal& journal,
                               const std::vector<Pid>& candidates);

} // namespace coreshield
