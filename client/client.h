#pragma once

#include "base/error.h"
#include "model/audit_rules.h"
#include "model/intruder.h"
#include "model/overhead.h"
#include "model/platform_facts.h"
#include "model/protect_options.h"
#include "model/rule.h"
#include "model/sample.h"
#include "system/virtual_machine.h"

#include <chrono>
#include <functional>
#include <memory>

namespace coreshield {

class Bus;
class StackUnwinder;

/// Whether polkit may ask the user for a password.
enum class Prompt { Never, IfNeeded };

/// Throws an error of kind Unsupported if the helper lacks the feature.
void requireFeature(const Status& status, std::string_view featureId);

/// The helper's interface in C++. No call waits for its answer: callbacks run inside pump().
/// An error of kind NoHelper says why the helper cannot be reached.
class Client {
public:
    template <class T = std::monostate>
    using Done = std::function<void(const Result<T>&)>;

    struct Listener {
        std::function<void(const Sample&)> sample;
        std::function<void(const Status&)> status;
        std::function<void(const IntruderReport&)> intruders;
        std::function<void()> helperLeft;
    };

    Client();
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    ~Client();

    /// Call once, before subscribing.
    void listen(const Listener& listener);
    /// Holds samples back until there are `count`, or until other news comes. Decoding ten in a row
    /// costs little more than decoding one with a cold cache.
    void batchSamples(std::size_t count);

    void subscribe(const CpuSet& cpus, Pid workload, Prompt prompt, Done<Status> done);
    void trace(const CpuSet& cpus, Pid workload, const TraceOptions& options, Prompt prompt,
               Done<Status> done);
    void unsubscribe(Done<> done);
    void status(Prompt prompt, Done<Status> done);
    void intruders(Prompt prompt, Done<IntruderReport> done);
    void protect(const CpuSet& cpus, bool leased, const ProtectOptions& options, Prompt prompt,
                 Done<Status> done);
    /// A VM is named by its PID. admitVm() also tells where its vCPUs went.
    void admit(const CpuSet& cpus, const WorkloadName& workload, Prompt prompt, Done<> done);
    void admitVm(const CpuSet& cpus, Pid pid, Prompt prompt, Done<VirtualMachine> done);
    void withdraw(const WorkloadName& workload, Prompt prompt, Done<> done);
    void release(const CpuSet& cpus, Prompt prompt, Done<CpuSet> done);
    void endLeases(Prompt prompt, Done<> done);
    void rules(Prompt prompt, Done<RuleReport> done);
    void addRule(const Rule& rule, Prompt prompt, Done<RuleReport> done);
    void removeRule(std::uint32_t number, Prompt prompt, Done<RuleReport> done);
    void auditRules(Prompt prompt, Done<AuditRules> done);
    void overhead(std::uint32_t milliseconds, Prompt prompt, Done<Overhead> done);
    void tryFeatures(Prompt prompt, Done<FeatureTrial> done);
    void smis(Prompt prompt, Done<SmiCount> done);

    /// Waits up to `limit`, or until `wakeFd` is readable. Throws if the bus is gone.
    void pump(std::chrono::milliseconds limit, int wakeFd = -1);

    /// Makes a call and waits for it: `await<Status>(&Client::status, prompt)`.
    template <class T = std::monostate>
    T await(auto method, const auto&... arguments) {
        return awaitWith<T>([this] { pump(std::chrono::minutes(1)); }, method, arguments...);
    }

    /// The same, with `wait` in place of pump(). It can throw, to give up.
    template <class T = std::monostate>
    T awaitWith(const auto& wait, auto method, const auto&... arguments) {
        const auto answer = std::make_shared<std::optional<Result<T>>>();
        std::invoke(method, *this, arguments...,
                    [answer](const Result<T>& result) { *answer = result; });
        while (true) {
            if (const auto& result = *answer) {
                return result->value();
            }
            wait();
        }
    }

private:
    template <class T, class... Arguments>
    void call(const char* method, Done<T> done, const Arguments&... arguments);
    void onSignal(const char* signal, auto handler);
    template <class T>
    void forward(const char* signal, std::function<void(const T&)> receiver);
    void deliverSamples();

    std::unique_ptr<Bus> bus_;
    std::unique_ptr<StackUnwinder> unwinder_; // Once stacks have been asked for.
    std::string helper_; // The unique name that last answered. Only its signals are believed.
    std::vector<std::function<void()>> heldSamples_; // Each decodes and delivers one.
    std::size_t samplesPerBatch_ = 1;
};

} // namespace coreshield
