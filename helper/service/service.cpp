#include "helper/service/service.h"

#include "base/rows.h"
#include "helper/protection/systemd.h"
#include "helper/service/arguments.h"
#include "helper/service/audit_rules.h"
#include "system/virtual_machine.h"

#include <csignal>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

namespace coreshield {
namespace {

using Kind = WorkloadName::Kind;

constexpr std::chrono::seconds idleLimit{10};

/// Sends the caller the error, if `outcome` is one or `reply` throws one.
void answer(const sdbus::MethodCall& call, const Result<>& outcome,
            const std::function<void()>& reply) {
    const Result<> result = !outcome.ok() ? outcome : attempt(reply);
    if (const Error* error = result.error()) {
        Bus::refuse(call, *error);
    }
}

Subscription tracing(const CpuSet& cpus, Pid workload, TraceOptions options) {
    if (cpus.empty()) {
        throw Error(ErrorKind::InvalidArgument, "There is no CPU to trace. Name at least one.");
    }
    if (options.stacks && options.cycles.value_or(CycleOptions{}).deadlineNs == 0) {
        throw Error(ErrorKind::InvalidArgument, "Only a miss has stacks. Give a deadline too.");
    }
    const bool vms = std::exchange(options.vms, false);
    const bool needsRings = options.interruptions || options.starts;
    return {cpus, workload, needsRings ? std::optional(options) : std::nullopt, vms};
}

/// An admitted process is named as it was to Admit: by its number in the caller's container.
Subscription asSeenHere(Subscription subscription, const Caller& caller) {
    if (const Pid pid = subscription.workload; pid != subscription.picked() && caller.pid != 0) {
        subscription.workload = translateFrom(caller.pid, pid).value_or(0);
        if (subscription.workload == 0) {
            throw noSuchProcess(pid);
        }
    }
    return subscription;
}

} // namespace

Service::Service(const Path& runtimeFolder, std::uint32_t ringKib)
    : starvation_(runtimeFolder), queue_(loop_, runtimeFolder / "journal.json"),
      monitoring_(loop_, bus_, queue_, starvation_, runtimeFolder / "intruders.json", ringKib,
                  [this] { return rules_.problems(); }),
      idleTimer_(loop_.addTimer([this] { exitIfIdle(); })) {}

bool Service::run() {
    loop_.onSignal(SIGTERM, [this] { stop(); });
    loop_.onSignal(SIGINT, [this] { stop(); });
    bus_.onNameLost({}, [this](const std::string& name) { onCallerLeft(name); });
    queue_.start(monitoring_, [this](const std::string& name) {
        const auto pid = attempt([&] {
            auto reply =
                bus_.call(bus_.newCall(Bus::daemonAddress(), "GetConnectionUnixProcessID", name));
            return wire::take<Pid>(reply);
        });
        return pid.valueOr({});
    });
    rules_.refresh();

    const auto method = [this](void (Service::*handler)(Call&)) {
        return [this, handler](Call& call) {
            if (stopping_) {
                throw Error(ErrorKind::TryAgain, "The helper is exiting. Call again.");
            }
            idleTimer_.start(idleLimit);
            (this->*handler)(call);
        };
    };
    bus_.serve(helperAddress(), helperMembers,
               {{"Subscribe", method(&Service::subscribe)},
                {"Trace", method(&Service::trace)},
                {"TraceWith", method(&Service::traceWith)},
                {"TraceCycles", method(&Service::traceCycles)},
                {"Unsubscribe", method(&Service::unsubscribe)},
                {"Status", method(&Service::status)},
                {"Intruders", method(&Service::intruders)},
                {"Protect", method(&Service::protect)},
                {"ProtectWith", method(&Service::protectWith)},
                {"Admit", method(&Service::admit<Kind::Process>)},
                {"AdmitThread", method(&Service::admit<Kind::Thread>)},
                {"AdmitVm", method(&Service::admit<Kind::Vm>)},
                {"AdmitUnit", method(&Service::admit<Kind::Unit>)},
                {"AdmitContainer", method(&Service::admit<Kind::Container>)},
                {"Withdraw", method(&Service::withdraw)},
                {"Release", method(&Service::release)},
                {"EndLeases", method(&Service::endLeases)},
                {"Rules", method(&Service::rules)},
                {"AddProtectRule", method(&Service::addProtectRule)},
                {"AddAdmitRule", method(&Service::addAdmitRule)},
                {"AddAdmitRuleWith", method(&Service::addAdmitRuleWith)},
                {"RemoveRule", method(&Service::removeRule)},
                {"AuditRules", method(&Service::auditRules)},
                {"Overhead", method(&Service::overhead)},
                {"TryFeatures", method(&Service::tryFeatures)},
                {"Smis", method(&Service::smis)}});
    sd_notify(0, "READY=1");
    idleTimer_.start(idleLimit);
    loop_.run(bus_);
    monitoring_.saveIntruders();
    return !failed_;
}

void Service::subscribe(Call& call) {
    const auto cpus = takeCpus(call);
    const auto workload = wire::take<Pid>(call);
    submitSubscribe(call, action::watch,
                    attempt([&] { return Subscription{cpus.value(), workload}; }));
}

void Service::trace(Call& call) {
    const auto cpus = takeCpus(call);
    const auto workload = wire::take<Pid>(call);
    TraceOptions options;
    call >> options.thresholdNs >> options.starts;
    submitSubscribe(call, action::trace,
                    attempt([&] { return tracing(cpus.value(), workload, options); }));
}

void Service::traceWith(Call& call) {
    const auto cpus = takeCpus(call);
    const auto workload = wire::take<Pid>(call);
    const auto thresholdNs = wire::take<std::uint64_t>(call);
    const auto parts = takeWords(call);
    submitSubscribe(call, action::trace, attempt([&] {
                        return tracing(cpus.value(), workload,
                                       TraceOptions::of(thresholdNs, parts));
                    }));
}

void Service::traceCycles(Call& call) {
    const auto cpus = takeCpus(call);
    const auto workload = wire::take<Pid>(call);
    const auto thresholdNs = wire::take<std::uint64_t>(call);
    const auto parts = takeWords(call);
    const CycleOptions cycles{wire::take<std::uint64_t>(call), takeText(call),
                              takePids(call, CycleOptions::maxMorePids)};
    submitSubscribe(call, action::trace, attempt([&] {
                        auto options = TraceOptions::of(thresholdNs, parts);
                        options.interruptions = true;
                        options.cycles = cycles;
                        return tracing(cpus.value(), workload, options);
                    }));
}

void Service::submitSubscribe(Call& call, const char* action,
                              const Result<Subscription>& subscription) {
    const auto plan = [=, this](const Caller& caller) {
        monitoring_.sampler().check(caller, asSeenHere(subscription.value(), caller));
        return Permission{.action = action};
    };
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        monitoring_.sampler().subscribe(
            caller, asSeenHere(subscription.value(), caller), [=, this](const Result<>& outcome) {
                answer(call, outcome, [&] { replyWithStatus(call, caller); });
            });
    };
    // That reveals nothing new, and must work after the password has expired.
    if (const auto caller = subscription.ok() ? monitoring_.subscribers().whoAsksForNoMore(
                                                    Bus::senderOf(call), subscription.value())
                                              : std::nullopt) {
        proceed(*caller, {});
        return;
    }
    authorizer_.authorize(call, {action, proceed, plan});
}

/// Needs no permission: it does only what the caller could do by disconnecting.
void Service::unsubscribe(Call& call) {
    monitoring_.sampler().unsubscribe(Bus::senderOf(call), [call] { Bus::reply(call); });
}

void Service::replyWithStatus(const Call& call, const Caller& caller) {
    Bus::reply(call, Redactor(caller.uid).redact(monitoring_.status()));
}

void Service::status(Call& call) {
    authorizer_.authorize(call, {action::watch, [=, this](const Caller& caller, const Permission&) {
                                     replyWithStatus(call, caller);
                                 }});
}

void Service::intruders(Call& call) {
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        Bus::reply(call, Redactor(caller.uid).redact(monitoring_.intruders()));
    };
    authorizer_.authorize(call, {action::watch, proceed});
}

void Service::protect(Call& call) {
    const auto cpus = takeCpus(call);
    const auto leased = wire::take<bool>(call);
    submitProtect(call, attempt([&] { return ProtectRequest{cpus.value(), leased}; }));
}

void Service::protectWith(Call& call) {
    const auto cpus = takeCpus(call);
    const auto leased = wire::take<bool>(call);
    const auto options = takeWords(call);
    submitProtect(
        call, attempt([&] { return ProtectRequest{cpus.value(), leased, parseOptions(options)}; }));
}

void Service::submitProtect(Call& call, const Result<ProtectRequest>& request) {
    const auto plan = [=, this](const Caller& caller) {
        return planProtect(queue_.journal().protections, caller, request.value()).permission;
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        queue_.protect(
            request.value(),
            [=](Protector& protector) { protector.protect(caller, request.value(), granted); },
            accept(call, [=, this] { replyWithStatus(call, caller); }));
    };
    authorizer_.authorize(call, {action::protect, proceed, plan});
}

void Service::submitAdmit(Call& call, Kind kind) {
    const auto cpus = takeCpus(call);
    const bool isNamed = kind == Kind::Unit || kind == Kind::Container;
    const WorkloadName subject{kind,
                               isNamed ? takeText(call) : std::to_string(wire::take<Pid>(call))};
    const auto request = std::make_shared<AdmitRequest>(); // It holds the process from now on.
    const auto plan = [=, this](const Caller& caller) {
        Redactor(caller.uid).requireVisible(subject.number().value_or(0));
        *request = AdmitRequest::of(cpus.value(), subject, caller);
        return planAdmit(queue_.journal(), caller, *request).permission;
    };
    const auto reply = [=, this] {
        kind == Kind::Vm && request->process
            ? Bus::reply(call, VirtualMachine::of(request->process->pid()))
            : Bus::reply(call);
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        queue_.change([=](Protector& protector) { protector.admit(caller, *request, granted); },
                      accept(call, reply));
    };
    authorizer_.authorize(call, {action::admitOwn, proceed, plan});
}

void Service::withdraw(Call& call) {
    const auto kind = enumNamed<Kind>(takeText(call));
    const WorkloadName subject{kind.value_or(Kind::Process), takeText(call)};
    const auto plan = [=, this](const Caller& caller) {
        if (!kind) {
            throw Error(ErrorKind::InvalidArgument,
                        "The kind is one of process, thread, unit, container and vm.");
        }
        Redactor(caller.uid).requireVisible(subject.number().value_or(0));
        return planWithdraw(queue_.journal(), caller, subject).permission;
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        queue_.change([=](Protector& protector) { protector.withdraw(caller, subject, granted); },
                      accept(call, [call] { Bus::reply(call); }));
    };
    authorizer_.authorize(call, {action::releaseOwn, proceed, plan});
}

void Service::release(Call& call) {
    const auto cpus = takeCpus(call);
    const auto planFor = [=, this](const Caller& caller) {
        return planRelease(queue_.journal().protections, caller, cpus.value());
    };
    const auto plan = [=](const Caller& caller) { return planFor(caller).permission; };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        // Anyone may ask, so a request that changes nothing must not take a place in the queue.
        if (caller.uid != 0 && planFor(caller).cpus.empty()) {
            Bus::reply(call, CpuSet{});
            return;
        }
        const auto released = std::make_shared<CpuSet>();
        queue_.change(
            [=](Protector& protector) {
                *released = protector.release(caller, cpus.value(), granted);
            },
            accept(call, [=] { Bus::reply(call, *released); }));
    };
    authorizer_.authorize(call, {action::releaseOwn, proceed, plan});
}

void Service::rules(Call& call) {
    const auto proceed = [=, this](const Caller&, const Permission&) {
        rules_.review([=, this](const Result<>&) { Bus::reply(call, rules_.report()); });
    };
    authorizer_.authorize(call, {action::watch, proceed});
}

void Service::addProtectRule(Call& call) {
    const auto cpus = takeCpus(call);
    const auto options = takeWords(call);
    submitAddRule(call, attempt([&] {
                      return Rule{.cpus = cpus.value(),
                                  .options = optionNames(parseOptions(options))};
                  }));
}

void Service::addAdmitRule(Call& call) {
    const auto cpus = takeCpus(call);
    Rule rule{.kind = Rule::Kind::Admit,
              .user = takeText(call),
              .executable = takeText(call),
              .thread = takeText(call)};
    submitAddRule(call, attempt([&] {
                      rule.cpus = cpus.value();
                      return rule;
                  }));
}

void Service::addAdmitRuleWith(Call& call) {
    const auto cpus = takeCpus(call);
    Rule rule{.kind = Rule::Kind::Admit,
              .user = takeText(call),
              .executable = takeText(call),
              .thread = takeText(call),
              .unit = takeText(call),
              .container = takeText(call),
              .vm = takeText(call),
              .whileRunning = wire::take<bool>(call)};
    submitAddRule(call, attempt([&] {
                      rule.cpus = cpus.value();
                      return withNamesCompleted(rule);
                  }));
}

void Service::submitAddRule(Call& call, const Result<Rule>& rule) {
    const auto plan = [=](const Caller&) {
        requireWellFormed(rule.value());
        return Permission{action::changeRules,
                          {{"change", "add the rule: " + rule.value().describe()}}};
    };
    const auto proceed = [=, this](const Caller&, const Permission&) {
        rules_.add(rule.value(), accept(call, [=, this] { Bus::reply(call, rules_.report()); }));
    };
    authorizer_.authorize(call, {action::changeRules, proceed, plan});
}

void Service::removeRule(Call& call) {
    const auto number = wire::take<std::uint32_t>(call);
    const auto rule = std::make_shared<Rule>(); // The numbers may shift during the prompt.
    const auto plan = [=, this](const Caller&) {
        *rule = rules_.numbered(number);
        return Permission{action::changeRules,
                          {{"change", "remove the rule: " + rule->describe()}}};
    };
    const auto proceed = [=, this](const Caller&, const Permission&) {
        rules_.remove(*rule, accept(call, [=, this] { Bus::reply(call, rules_.report()); }));
    };
    authorizer_.authorize(call, {action::changeRules, proceed, plan});
}

void Service::auditRules(Call& call) {
    const auto proceed = [=, this](const Caller&, const Permission&) {
        const auto loaded = std::make_shared<AuditRules>();
        queue_.runAside([loaded] { *loaded = readAuditRules(); },
                        accept(call, [=] { Bus::reply(call, *loaded); }));
    };
    authorizer_.authorize(call, {action::readAudit, proceed});
}

/// Counts of all wake-ups, over moments of the caller's choosing, tell as much as a trace.
void Service::overhead(Call& call) {
    const auto milliseconds = wire::take<std::uint32_t>(call);
    const auto plan = [=, this](const Caller&) {
        meter_.check(milliseconds);
        return Permission{.action = action::trace};
    };
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        meter_.measure(caller.busName, milliseconds,
                       [call](const Overhead& report) { Bus::reply(call, report); });
        monitoring_.tellOfOwnNoise("Measuring the overhead");
    };
    authorizer_.authorize(call, {action::trace, proceed, plan});
}

void Service::tryFeatures(Call& call) {
    const auto proceed = [=, this](const Caller&, const Permission&) {
        monitoring_.tryFeatures([call](const FeatureTrial& trial) { Bus::reply(call, trial); });
    };
    authorizer_.authorize(call, {action::watch, proceed});
}

void Service::smis(Call& call) {
    const auto proceed = [=, this](const Caller&, const Permission&) {
        Bus::reply(call, smis_.read());
    };
    authorizer_.authorize(call, {action::watch, proceed});
}

void Service::endLeases(Call& call) {
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        // Anyone may ask, so a request that changes nothing must not take a place in the queue. A
        // lease that is still being made shows only in `changers_`.
        const auto holdsLease = [&](const Protection& protection) {
            return contains(protection.leases, caller.pid, &ProcessId::pid);
        };
        if (changers_.erase(caller.busName) == 0 &&
            std::ranges::none_of(queue_.journal().protections, holdsLease)) {
            Bus::reply(call);
            return;
        }
        queue_.change(
            [caller](Protector& protector) { protector.endLeasesOf(caller.pid); },
            [call](const Result<>& outcome) { answer(call, outcome, [&] { Bus::reply(call); }); });
    };
    authorizer_.authorize(call, {action::releaseOwn, proceed});
}

Worker::Completion Service::accept(const Call& call, std::function<void()> reply) {
    if (stopping_) {
        throw Error(ErrorKind::Failed, "The helper is being stopped. Nothing was changed.");
    }
    queue_.requireRoom();
    changers_.insert(Bus::senderOf(call));
    return
        [call, reply = std::move(reply)](const Result<>& outcome) { answer(call, outcome, reply); };
}

void Service::onCallerLeft(const std::string& busName) {
    changers_.erase(busName);
    authorizer_.forget(busName);
    monitoring_.sampler().forget(busName);
    meter_.forget(busName);
}

void Service::exitIfIdle() {
    if (!monitoring_.isIdle() || !authorizer_.isIdle() || !rules_.isIdle() || !meter_.isIdle()) {
        idleTimer_.start(idleLimit);
    } else if (!stopping_) {
        spdlog::info("Exiting: no client, protection or rule");
        leaveBus();
        loop_.quit();
    }
}

/// Stopping the service releases everything. Restarting it, as an upgrade does, must not.
void Service::stop() {
    if (stopping_) {
        return;
    }
    leaveBus();
    rules_.stop();
    queue_.change(
        [](Protector& protector) {
            const auto restarting =
                attempt([] { return Systemd::isRunning() && Systemd().isRestartingThisProcess(); });
            if (!restarting.valueOr(false)) {
                protector.releaseCpus(cpusOf(protector.journal().protections));
            }
        },
        [this](const Result<>& outcome) {
            failed_ = !outcome.ok();
            loop_.quit();
        });
}

/// In this order, each call either starts the next helper or is answered here with TryAgain.
void Service::leaveBus() {
    stopping_ = true;
    sd_notify(0, "STOPPING=1");
    bus_.giveUpName();
    while (bus_.dispatch()) {
    }
}

} // namespace coreshield
