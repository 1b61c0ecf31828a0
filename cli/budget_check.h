#pragma once

#include "cli/commands.h"
#include "client/trace_session.h"

namespace coreshield {

/// Traces a command that has been admitted to `cpus`, saves what it met if asked, and holds it to
/// its budget if it has one.
class BudgetCheck {
public:
    /// Throws on options that make no sense together.
    static bool isWanted(const Options& options);

    BudgetCheck(const Options& options, Client& client, const CpuSet& cpus, Pid command);
    BudgetCheck(const BudgetCheck&) = delete;
    BudgetCheck& operator=(const BudgetCheck&) = delete;
    ~BudgetCheck() { trace_.onSample({}); }

    TraceSession& trace() { return trace_; }
    /// Prints on standard error what the command met. Returns exitOverBudget, or else
    /// `commandStatus`; but never 0 if the trace has a flaw, or a file could not be written.
    int conclude(int commandStatus);

private:
    void onSample(const Sample& sample);
    void printNoise(const Budget& budget) const;
    int judge(const Budget& budget, int commandStatus);
    void saveJson(int commandStatus) const;
    bool isExceededIn(const Sample& sample) const;

    const Options& options_;
    Pid command_;
    std::string cgroup_; // Each admission has its own.
    TraceSession trace_;
};

} // namespace coreshield
