#pragma once

#include "helper/monitoring/monitoring.h"
#include "helper/monitoring/overhead_meter.h"
#include "helper/monitoring/smi_counter.h"
#include "helper/rules/rule_engine.h"
#include "helper/service/polkit_authorizer.h"

namespace coreshield {

/// org.coreshield.Helper1: its methods, and when the helper starts and stops.
class Service {
public:
    Service(const Path& runtimeFolder, std::uint32_t ringKib);

    /// Returns when idle or told to stop, with whether all went well.
    bool run();

private:
    using Call = sdbus::MethodCall;

    void subscribe(Call& call);
    void trace(Call& call);
    void traceWith(Call& call);
    void traceCycles(Call& call);
    void unsubscribe(Call& call);
    void status(Call& call);
    void intruders(Call& call);
    void protect(Call& call);
    void protectWith(Call& call);
    template <WorkloadName::Kind kind>
    void admit(Call& call) {
        submitAdmit(call, kind);
    }
    void withdraw(Call& call);
    void release(Call& call);
    void endLeases(Call& call);
    void rules(Call& call);
    void addProtectRule(Call& call);
    void addAdmitRule(Call& call);
    void addAdmitRuleWith(Call& call);
    void removeRule(Call& call);
    void auditRules(Call& call);
    void overhead(Call& call);
    void tryFeatures(Call& call);
    void smis(Call& call);

    /// These take a request whose arguments have been read, but for the last: "interactive".
    void submitSubscribe(Call& call, const char* action, const Result<Subscription>& subscription);
    void submitProtect(Call& call, const Result<ProtectRequest>& request);
    void submitAdmit(Call& call, WorkloadName::Kind kind);
    void submitAddRule(Call& call, const Result<Rule>& rule);

    /// Throws if a change cannot be queued. The result runs `reply`, or sends the caller the
    /// failure.
    Worker::Completion accept(const Call& call, std::function<void()> reply);
    void replyWithStatus(const Call& call, const Caller& caller);

    void onCallerLeft(const std::string& busName);
    void exitIfIdle();
    void stop();
    void leaveBus();

    StarvationWatch starvation_; // It outlasts the eBPF programs, whose detaching can need it.
    EventLoop loop_;
    Bus bus_;
    PolkitAuthorizer authorizer_{bus_};
    ProtectionQueue queue_;
    Monitoring monitoring_;
    RuleEngine rules_{loop_, queue_};
    OverheadMeter meter_{loop_};
    SmiCounter smis_;
    EventLoop::Source& idleTimer_;
    std::set<std::string> changers_; // Connections that have asked for a change.
    bool stopping_ = false;
    bool failed_ = false;
};

} // namespace coreshield
