#pragma once

#include "client/trace_session.h"
#include "model/budget.h"

namespace coreshield {

/// Traces a command that has been admitted to `cpus`, and holds it to a budget.
class BudgetCheck {
public:
    BudgetCheck(const Budget& budget, Client& client, const CpuSet& cpus, Pid command);
    BudgetCheck(const BudgetCheck&) = delete;
    BudgetCheck& operator=(const BudgetCheck&) = delete;
    ~BudgetCheck() { trace_.onSample({}); }

    TraceSession& trace() { return trace_; }
    /// Prints on standard error what the command met. Returns exitOverBudget, or else
    /// `commandStatus`; but never 0 if the trace has a flaw.
    int conclude(int commandStatus);

private:
    void checkExclusiveUse(const Sample& sample);

    Budget budget_;
    Pid command_;
    std::string cgroup_; // Each admission has its own.
    TraceSession trace_;
};

} // namespace coreshield
