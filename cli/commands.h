// The commands of core-shieldctl. Each throws an Error if it fails.
#pragma once

#include "base/cpu_set.h"
#include "base/ids.h"
#include "model/budget.h"
#include "model/protect_options.h"
#include "tools/bench/plan.h"
#include "tools/lessons/script.h"

namespace coreshield {

enum ExitStatus {
    exitDone = 0,
    exitFailed = 1,
    exitBadUsage = 2,
    exitNotAuthorized = 3,
    exitOverBudget = 4
};

struct Options {
    std::optional<std::string> cpus;
    std::optional<double> seconds;
    Pid workload = 0;
    bool json = false;
    std::vector<std::string> command;
    ProtectOptions protection;
    bool dryRun = false;
    bool keep = false;
    ThreadId task;
    std::uint32_t ruleNumber = 0;
    std::string user;
    std::string executable;
    std::string thread;
    std::optional<std::string> page;
    std::optional<std::string> csv;
    std::optional<std::string> perfetto;
    std::optional<std::string> jsonFile;
    std::optional<std::string> markdown;
    std::optional<std::string> recording; // To write.
    std::string label;
    std::array<std::string, 2> sources; // Recordings to read.
    std::optional<std::string> root;
    std::optional<std::string> capture;
    std::optional<std::string> campaign;
    std::string log = "durations";
    std::optional<std::string> vm;
    std::optional<std::string> unit;
    std::optional<std::string> container;
    bool whileRunning = false;
    bool cpuid = false;
    bool audit = false;
    bool vms = false;
    bool interruptions = false;
    bool starts = false;
    bool alone = false;
    std::optional<std::uint64_t> thresholdNs;
    std::optional<std::uint64_t> deadlineNs;
    std::optional<std::uint64_t> keepNs;
    std::optional<std::uint64_t> periodNs;
    std::uint32_t priority = 0;
    bool stacks = false;
    bool pipewire = false;
    std::optional<Budget> budget;
    bench::Plan bench;
    std::optional<lessons::Lesson> lesson;
};

int monitorCommand(const Options& options);
int protectCommand(const Options& options);
int releaseCommand(const Options& options);
int statusCommand(const Options& options);
int intrudersCommand(const Options& options);
int admitCommand(const Options& options);
int withdrawCommand(const Options& options);
int allowCommand(const Options& options);
int runCommand(const Options& options);
int benchCommand(const Options& options);
int spinCommand(const Options& options);
int probeCommand(const Options& options);
int labCommand(const Options& options);
int lessonCommand(const Options& options, Cpu cpu);
int reportCommand(const Options& options);
int compareCommand(const Options& options);
int doctorCommand(const Options& options);
int hypercallsCommand(const Options& options);
int overheadCommand(const Options& options);
int vmsCommand(const Options& options);
int admitVmCommand(const CpuSet& cpus, std::string_view nameOrPid);
int listRulesCommand(const Options& options);
int protectRuleCommand(const Options& options);
int admitRuleCommand(const Options& options);
int removeRuleCommand(const Options& options);

/// A line on standard error, after the program's name.
void warn(std::string_view text);

} // namespace coreshield
