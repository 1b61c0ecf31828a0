#pragma once

#include "client/trace_session.h"
#include "tools/bench/plan.h"

namespace coreshield::bench {

/// Wraps a request that may need a password.
using Authorize = std::function<void(const std::function<void()>&)>;

/// The CPUs that a benchmark runs on: their protection, the runner's place there, and their trace.
class Site {
public:
    /// `checkpoint` is called during each wait for the helper, and can throw to give up.
    Site(const Plan& plan, Pid runner, Authorize authorize, std::function<void()> checkpoint);

    /// Puts the runner on its CPUs, protected unless the plan only observes.
    void enter();
    void setProtected(bool isWanted);
    bool isProtected() const { return isProtected_; }
    /// Returns why stolen time cannot be measured, if it cannot.
    std::optional<std::string> trace(std::function<void(const Sample&)> listener);
    bool isTraced() const { return trace_ && trace_->isLive(); }
    /// Why the trace may lack something.
    std::optional<std::string> flaw() const { return trace_ ? trace_->flaw() : std::nullopt; }
    /// Waits for a sample, or until `wakeFd` is readable.
    void pump(int wakeFd);
    /// Throws if the runner has lost its place.
    void check() const;
    /// So that the CPUs are free on return.
    void leave();

private:
    Client& client() { return client_ ? *client_ : client_.emplace(); }
    void wait();
    void requireNoWorkload();
    void admit(const CpuSet& toProtect);
    void pin() const;

    const Plan& plan_;
    Pid runner_;
    Authorize authorize_;
    std::function<void()> checkpoint_;
    std::optional<Client> client_;
    std::optional<TraceSession> trace_;
    bool isProtected_ = false;
    bool hasLease_ = false;
};

} // namespace coreshield::bench
