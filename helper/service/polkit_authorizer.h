#pragma once

#include "dbus/bus.h"
#include "helper/protection/plans.h"
#include "helper/service/refusal_budget.h"

namespace coreshield {

/// Takes a call through polkit without blocking. Anything but a clear yes is a refusal.
///
/// polkit answers in turn, and slowly. So each user has one question there at a time, apart from
/// prompts, and whoever calls in a flood waits behind their own calls.
class PolkitAuthorizer {
public:
    struct Request {
        /// Asked for if there is no `plan`, or if it throws: a caller who is denied learns nothing
        /// else.
        const char* leastAction = action::watch;
        /// Must reply, now or later, or throw.
        std::function<void(const Caller&, const Permission&)> proceed;
        /// Must change nothing. Bad input is thus refused before anyone is asked for a password.
        std::function<Permission(const Caller&)> plan;
    };

    explicit PolkitAuthorizer(Bus& bus) : bus_(bus) {}

    /// Reads the last argument of `call`, which allows a password prompt.
    void authorize(sdbus::MethodCall& call, Request request);
    /// Drops the requests of a caller who has left, and closes their prompts.
    void forget(const std::string& busName);
    bool isIdle() const { return pending_.empty(); }

private:
    using Ticket = std::uint64_t;

    enum class Stage { Identifying, Waiting, Asking, Prompting };

    struct Pending {
        sdbus::MethodCall call;
        bool interactive = false;
        Request request;
        Caller caller;
        Permission permission;
        std::optional<Error> badPlan;
        Stage stage = Stage::Identifying;
        bool repeated = false;
        bool abandoned = false; // It keeps its place until polkit answers, as it does on the bus.
    };

    using Step = void (PolkitAuthorizer::*)(Ticket, Pending&, sdbus::MethodReply&);

    void ask(Ticket ticket, const sdbus::MethodCall& question, Bus::Timeout timeout, Step next);
    void onAnswer(Ticket ticket, const Result<sdbus::MethodReply>& answer, Step next);
    void askForThoseWhoseTurnItIs();
    void askPolkit(Ticket ticket, const Pending& pending);
    void onCallerKnown(Ticket ticket, Pending& pending, sdbus::MethodReply& reply);
    void onVerdict(Ticket ticket, Pending& pending, sdbus::MethodReply& reply);
    void requireRoomFor(Uid uid) const;
    void requireRoomForPrompt(Uid uid) const;

    Bus& bus_;
    std::map<Ticket, Pending> pending_;
    Ticket lastTicket_ = 0;
    RefusalBudget refusals_;
};

} // namespace coreshield
