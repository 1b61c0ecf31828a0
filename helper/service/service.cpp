#include "helper/service/service.h"

#include "helper/protection/systemd.h"

#include <csignal>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

namespace coreshield {
namespace {

constexpr std::chrono::seconds idleLimit{10};
constexpr std::size_t maxQueuedChanges = 32;

/// Sends the caller the error, if `outcome` is one or `reply` throws one.
void answer(const sdbus::MethodCall& call, const Result<>& outcome,
            const std::function<void()>& reply) {
    const Result<> result = outcome.error() != nullptr ? outcome : attempt(reply);
    if (const Error* error = result.error()) {
        Bus::refuse(call, *error);
    }
}

auto needs(const char* action) {
    return [action](const Caller&) { return Permission{.action = action}; };
}

/// Reads a CPU list now, and keeps any complaint about it until the caller has passed polkit.
Result<CpuSet> takeCpus(sdbus::MethodCall& call) {
    const auto list = wire::take<std::vector<Cpu>>(call);
    return attempt([&] { return CpuSet::fromList(list); });
}

} // namespace

Service::Service(const Path& runtimeFolder)
    : observer_(loop_, bus_, runtimeFolder / "intruders.json"),
      protector_(runtimeFolder / "journal.json"),
      idleTimer_(loop_.addTimer([this] { exitIfIdle(); })) {}

bool Service::run() {
    loop_.onSignal(SIGTERM, [this] { stop(); });
    loop_.onSignal(SIGINT, [this] { stop(); });
    bus_.onNameLost({}, [this](const std::string& name) { onCallerLeft(name); });
    adopt();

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
                {"Unsubscribe", method(&Service::unsubscribe)},
                {"Status", method(&Service::status)},
                {"Intruders", method(&Service::intruders)},
                {"Protect", method(&Service::protect)},
                {"Admit", method(&Service::admit)},
                {"Release", method(&Service::release)},
                {"EndLeases", method(&Service::endLeases)}});
    sd_notify(0, "READY=1");
    idleTimer_.start(idleLimit);
    loop_.run(bus_);
    observer_.saveIntruders();
    return !failed_;
}

/// Takes over what an earlier helper left, before any call can see it.
void Service::adopt() {
    observer_.beginChange(false);
    try {
        protector_.requireUsable();
        protector_.endLeases([this](const std::string& name) {
            auto reply = bus_.call(bus_.newCall(Bus::daemonAddress(), "NameHasOwner", name));
            return !wire::take<bool>(reply);
        });
    } catch (const Error& error) {
        spdlog::error("{}", error.what());
    }
    observer_.endChange(protector_.protections(), {}, false);
}

void Service::subscribe(Call& call) {
    const auto cpus = takeCpus(call);
    const auto workload = wire::take<Pid>(call);
    const auto plan = [=, this](const Caller& caller) {
        observer_.check(caller, {cpus.value(), workload});
        return Permission{.action = action::watch};
    };
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        observer_.subscribe(caller, {cpus.value(), workload}, [=, this](const Result<>& outcome) {
            answer(call, outcome, [&] { replyWithStatus(call, caller); });
        });
    };
    gate_.pass({call, wire::take<bool>(call), action::watch, plan, proceed});
}

/// Needs no permission: it does only what the caller could do by disconnecting.
void Service::unsubscribe(Call& call) {
    observer_.unsubscribe(Bus::senderOf(call), [call] { Bus::reply(call); });
}

void Service::replyWithStatus(const Call& call, const Caller& caller) const {
    Bus::reply(call, Viewer(caller.uid).redact(observer_.status()));
}

void Service::status(Call& call) {
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        replyWithStatus(call, caller);
    };
    gate_.pass({call, wire::take<bool>(call), action::watch, needs(action::watch), proceed});
}

void Service::intruders(Call& call) {
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        Bus::reply(call, Viewer(caller.uid).redact(observer_.intruders()));
    };
    gate_.pass({call, wire::take<bool>(call), action::watch, needs(action::watch), proceed});
}

void Service::protect(Call& call) {
    const auto cpus = takeCpus(call);
    const auto leased = wire::take<bool>(call);
    const auto plan = [=, this](const Caller& caller) {
        return planProtect(observer_.protections(), caller, {cpus.value(), leased}).permission;
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        changeFor(
            call, true,
            [=](Protector& protector) {
                protector.protect(caller, {cpus.value(), leased}, granted);
            },
            [=, this] { replyWithStatus(call, caller); });
    };
    gate_.pass({call, wire::take<bool>(call), action::protect, plan, proceed});
}

void Service::admit(Call& call) {
    const auto cpus = takeCpus(call);
    const auto pid = wire::take<Pid>(call);
    const auto plan = [=, this](const Caller& caller) {
        Viewer(caller.uid).requireVisible(pid);
        return planAdmit(observer_.protections(), caller, {cpus.value(), pid}).permission;
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        changeFor(
            call, false,
            [=](Protector& protector) { protector.admit(caller, {cpus.value(), pid}, granted); },
            [=, this] {
                observer_.noteAdmitted(pid);
                Bus::reply(call);
            });
    };
    gate_.pass({call, wire::take<bool>(call), action::admitOwn, plan, proceed});
}

void Service::release(Call& call) {
    const auto cpus = takeCpus(call);
    const auto plan = [=, this](const Caller& caller) {
        return planRelease(observer_.protections(), caller, cpus.value()).permission;
    };
    const auto proceed = [=, this](const Caller& caller, const Permission& granted) {
        // Anyone may ask, so a request that changes nothing must not take a place in the queue.
        if (caller.uid != 0 &&
            planRelease(observer_.protections(), caller, cpus.value()).cpus.empty()) {
            Bus::reply(call, CpuSet{});
            return;
        }
        const auto released = std::make_shared<CpuSet>();
        changeFor(
            call, false,
            [=](Protector& protector) {
                *released = protector.release(caller, cpus.value(), granted);
            },
            [=] { Bus::reply(call, *released); });
    };
    gate_.pass({call, wire::take<bool>(call), action::releaseOwn, plan, proceed});
}

void Service::endLeases(Call& call) {
    const auto proceed = [=, this](const Caller& caller, const Permission&) {
        endLeasesOf(caller.busName, [call](const Result<>& outcome) {
            answer(call, outcome, [&] { Bus::reply(call); });
        });
    };
    gate_.pass(
        {call, wire::take<bool>(call), action::releaseOwn, needs(action::releaseOwn), proceed});
}

void Service::endLeasesOf(const std::string& busName, const Worker::Completion& done) {
    // A lease that is still being made shows only in `changers_`.
    const bool mayHoldLease =
        changers_.erase(busName) > 0 ||
        std::ranges::any_of(observer_.protections(), [&](const Protection& protection) {
            return std::ranges::count(protection.leases, busName) > 0;
        });
    if (mayHoldLease && !stopping_) {
        change(false, [busName](Protector& protector) { protector.endLeasesOf(busName); }, done);
    } else {
        done(std::monostate{});
    }
}

void Service::change(bool isProtect, std::function<void(Protector&)> job, Worker::Completion done) {
    struct Aftermath {
        Protections protections;
        std::vector<Intruder> evicted;
    };
    const auto aftermath = std::make_shared<Aftermath>();
    observer_.beginChange(isProtect);
    worker_.post(
        [this, aftermath, job = std::move(job)] {
            const auto outcome = attempt([&] {
                protector_.requireUsable();
                job(protector_);
            });
            *aftermath = {protector_.protections(), protector_.takeEvicted()};
            outcome.value();
        },
        [=, this, done = std::move(done)](const Result<>& outcome) {
            if (const Error* error = outcome.error()) {
                spdlog::error("{}", error->what());
            }
            const auto observed = attempt([&] {
                observer_.endChange(std::move(aftermath->protections), aftermath->evicted,
                                    isProtect);
            });
            done(outcome);
            observed.value();
        });
}

void Service::changeFor(const Call& call, bool isProtect, std::function<void(Protector&)> job,
                        std::function<void()> reply) {
    if (stopping_) {
        throw Error(ErrorKind::Failed, "The helper is being stopped. Nothing was changed.");
    }
    if (worker_.backlog() >= maxQueuedChanges) {
        throw Error(ErrorKind::LimitExceeded, "Too many changes are queued. Try again shortly.");
    }
    changers_.insert(Bus::senderOf(call));
    change(isProtect, std::move(job), [call, reply = std::move(reply)](const Result<>& outcome) {
        answer(call, outcome, reply);
    });
}

void Service::onCallerLeft(const std::string& busName) {
    endLeasesOf(busName, [](const Result<>&) {});
    gate_.forget(busName);
    observer_.forget(busName);
}

void Service::exitIfIdle() {
    if (!observer_.isIdle() || !gate_.isIdle()) {
        idleTimer_.start(idleLimit);
    } else if (!stopping_) {
        spdlog::info("Exiting: no client and no protection");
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
    change(
        false,
        [](Protector& protector) {
            const auto restarting =
                attempt([] { return Systemd::isRunning() && Systemd().isRestartingThisProcess(); });
            if (restarting.error() != nullptr || !restarting.value()) {
                protector.releaseAll();
            }
        },
        [this](const Result<>& outcome) {
            failed_ = outcome.error() != nullptr;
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
