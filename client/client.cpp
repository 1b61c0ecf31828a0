#include "client/client.h"

#include "base/text.h"
#include "base/translation.h"
#include "client/stack_unwinder.h"
#include "dbus/bus.h"

namespace coreshield {
namespace {

std::unique_ptr<Bus> connect() {
    try {
        return std::make_unique<Bus>();
    } catch (const Error&) {
        throw Error(
            ErrorKind::NoHelper,
            translate("client",
                      "The Core Shield helper cannot be reached, because no system bus is running. "
                      "Start D-Bus, or get a private one with packaging/quickstart.sh --shell in "
                      "the source."));
    }
}

Error explain(const Error& error) {
    if (error.kind() != ErrorKind::NoHelper) {
        return error;
    }
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find_last_not_of('.') + 1);
    return {ErrorKind::NoHelper,
            filled(translate("client",
                             "The Core Shield helper is not available (%1). Check that it is "
                             "installed, and what \"systemctl status core-shield-helper\" says."),
                   std::string(cause))};
}

/// sdbus-c++ 1.x lets only a subclass copy a message.
struct KeptMessage : sdbus::Message {
    explicit KeptMessage(const sdbus::Message& message) : Message(message) {}
};

bool interactive(Prompt prompt) {
    return prompt == Prompt::IfNeeded;
}

} // namespace

void requireFeature(const Status& status, std::string_view featureId) {
    if (const Note* why = status.whyUnavailable(featureId)) {
        throw Error(ErrorKind::Unsupported, why->text());
    }
}

Client::Client() : bus_(connect()) {}

Client::~Client() = default;

template <class T, class... Arguments>
void Client::call(const char* method, Done<T> done, const Arguments&... arguments) {
    const auto decode = [this](const Result<sdbus::MethodReply>& answer) {
        if (const Error* error = answer.error()) {
            throw explain(*error);
        }
        helper_ = Bus::senderOf(answer.value());
        if constexpr (std::is_same_v<T, std::monostate>) {
            return T{};
        } else {
            sdbus::MethodReply reply = answer.value();
            return wire::take<T>(reply);
        }
    };
    bus_->send(bus_->newCall(helperAddress(), method, arguments...), Bus::promptTimeout,
               [=, this, done = std::move(done)](const Result<sdbus::MethodReply>& answer) {
                   deliverSamples();
                   if (answer.failedWith(ErrorKind::TryAgain)) {
                       call(method, done, arguments...);
                   } else {
                       done(attempt([&] { return decode(answer); }));
                   }
               });
}

void Client::onSignal(const char* signal, auto handler) {
    bus_->onSignal(helperAddress(), signal,
                   [this, handler = std::move(handler)](sdbus::Message& message) {
                       if (Bus::senderOf(message) == helper_) {
                           handler(message);
                       }
                   });
}

template <class T>
void Client::forward(const char* signal, std::function<void(const T&)> receiver) {
    onSignal(signal, [this, receiver = std::move(receiver)](sdbus::Message& message) {
        deliverSamples();
        receiver(wire::take<T>(message));
    });
}

void Client::listen(const Listener& listener) {
    const auto deliver = [this, receiver = listener.sample](KeptMessage message) {
        auto sample = wire::take<Sample>(message);
        if (unwinder_ && sample.deadlines) {
            unwinder_->unwind(*sample.deadlines);
        }
        receiver(sample);
    };
    onSignal("Sample", [this, deliver](const sdbus::Message& message) {
        heldSamples_.emplace_back(std::bind_front(deliver, KeptMessage(message)));
        if (heldSamples_.size() >= samplesPerBatch_) {
            deliverSamples();
        }
    });
    forward("StatusChanged", listener.status);
    forward("IntrudersChanged", listener.intruders);
    bus_->onNameLost(helperAddress().service,
                     [this, helperLeft = listener.helperLeft](const std::string&) {
                         deliverSamples();
                         helperLeft();
                     });
}

void Client::batchSamples(std::size_t count) {
    samplesPerBatch_ = count;
    deliverSamples();
}

void Client::deliverSamples() {
    for (const auto& deliver : std::exchange(heldSamples_, {})) {
        deliver();
    }
}

void Client::subscribe(const CpuSet& cpus, Pid workload, Prompt prompt, Done<Status> done) {
    call("Subscribe", std::move(done), cpus, workload, interactive(prompt));
}

void Client::trace(const CpuSet& cpus, Pid workload, const TraceOptions& options, Prompt prompt,
                   Done<Status> done) {
    if (options.stacks && !unwinder_) {
        unwinder_ = std::make_unique<StackUnwinder>();
    }
    if (const auto& cycles = options.cycles) {
        call("TraceCycles", std::move(done), cpus, workload, options.thresholdNs, options.parts(),
             cycles->deadlineNs, printable(cycles->thread), cycles->morePids, interactive(prompt));
    } else {
        call("TraceWith", std::move(done), cpus, workload, options.thresholdNs, options.parts(),
             interactive(prompt));
    }
}

void Client::unsubscribe(Done<> done) {
    call("Unsubscribe", std::move(done));
}

void Client::status(Prompt prompt, Done<Status> done) {
    call("Status", std::move(done), interactive(prompt));
}

void Client::intruders(Prompt prompt, Done<IntruderReport> done) {
    call("Intruders", std::move(done), interactive(prompt));
}

void Client::protect(const CpuSet& cpus, bool leased, const ProtectOptions& options, Prompt prompt,
                     Done<Status> done) {
    call("ProtectWith", std::move(done), cpus, leased, optionNames(options), interactive(prompt));
}

void Client::admit(const CpuSet& cpus, const WorkloadName& workload, Prompt prompt, Done<> done) {
    using Kind = WorkloadName::Kind;
    if (workload.kind == Kind::Unit || workload.kind == Kind::Container) {
        call(workload.kind == Kind::Unit ? "AdmitUnit" : "AdmitContainer", std::move(done), cpus,
             printable(workload.name), interactive(prompt));
    } else {
        const char* whole = workload.kind == Kind::Vm ? "AdmitVm" : "Admit";
        call(workload.kind == Kind::Thread ? "AdmitThread" : whole, std::move(done), cpus,
             workload.number().value_or(0), interactive(prompt));
    }
}

void Client::withdraw(const WorkloadName& workload, Prompt prompt, Done<> done) {
    call("Withdraw", std::move(done), workload.kind, printable(workload.name), interactive(prompt));
}

void Client::admitVm(const CpuSet& cpus, Pid pid, Prompt prompt, Done<VirtualMachine> done) {
    call("AdmitVm", std::move(done), cpus, pid, interactive(prompt));
}

void Client::release(const CpuSet& cpus, Prompt prompt, Done<CpuSet> done) {
    call("Release", std::move(done), cpus, interactive(prompt));
}

void Client::endLeases(Prompt prompt, Done<> done) {
    call("EndLeases", std::move(done), interactive(prompt));
}

void Client::rules(Prompt prompt, Done<RuleReport> done) {
    call("Rules", std::move(done), interactive(prompt));
}

void Client::addRule(const Rule& rule, Prompt prompt, Done<RuleReport> done) {
    if (rule.kind == Rule::Kind::Protect) {
        call("AddProtectRule", std::move(done), rule.cpus, rule.options, interactive(prompt));
    } else {
        call("AddAdmitRuleWith", std::move(done), rule.cpus, rule.user, rule.executable,
             rule.thread, rule.unit, rule.container, rule.vm, rule.whileRunning,
             interactive(prompt));
    }
}

void Client::removeRule(std::uint32_t number, Prompt prompt, Done<RuleReport> done) {
    call("RemoveRule", std::move(done), number, interactive(prompt));
}

void Client::auditRules(Prompt prompt, Done<AuditRules> done) {
    call("AuditRules", std::move(done), interactive(prompt));
}

void Client::overhead(std::uint32_t milliseconds, Prompt prompt, Done<Overhead> done) {
    call("Overhead", std::move(done), milliseconds, interactive(prompt));
}

void Client::tryFeatures(Prompt prompt, Done<FeatureTrial> done) {
    call("TryFeatures", std::move(done), interactive(prompt));
}

void Client::smis(Prompt prompt, Done<SmiCount> done) {
    call("Smis", std::move(done), interactive(prompt));
}

void Client::pump(std::chrono::milliseconds limit, int wakeFd) {
    try {
        bus_->pump(limit, wakeFd);
    } catch (const Error&) {
        deliverSamples();
        throw Error(
            ErrorKind::NoHelper,
            translate("client",
                      "The connection to the system bus was lost. Check that D-Bus is running."));
    }
}

} // namespace coreshield
