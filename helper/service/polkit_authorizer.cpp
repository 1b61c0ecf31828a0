#include "helper/service/polkit_authorizer.h"

#include <algorithm>
#include <set>
#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

// The system bus lets a connection await 128 replies. These and the subscribers' pings share them.
constexpr std::ptrdiff_t maxPending = 64;
constexpr std::ptrdiff_t maxPendingPerUser = 32;
// The last places are kept for users who have few, so that two floods shut nobody else out.
constexpr std::ptrdiff_t keptPlaces = 16;
constexpr std::ptrdiff_t fewPlaces = 4;
constexpr std::ptrdiff_t maxPendingPerConnection = 8;
constexpr std::ptrdiff_t maxPrompts = 32;
constexpr std::ptrdiff_t maxPromptsPerUser = 4;

Address authority() {
    return {"org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority",
            "org.freedesktop.PolicyKit1.Authority"};
}

std::string cancellationId(std::uint64_t ticket) {
    return fmt::format("core-shield-{}", ticket);
}

Error tooManyRequests() {
    return {ErrorKind::LimitExceeded,
            "Too many requests are waiting for authorization. Try again shortly."};
}

struct Verdict {
    bool authorized = false;
    bool needsPassword = false;
    bool dismissed = false;
};

Verdict readVerdict(sdbus::MethodReply& reply) {
    sdbus::Struct<bool, bool, std::map<std::string, std::string>> result;
    reply >> result;
    return {result.get<0>(), result.get<1>(), result.get<2>().contains("polkit.dismissed")};
}

Error refusalAfterPrompt(const Verdict& verdict) {
    if (verdict.dismissed) {
        return Error::cancelledPrompt();
    }
    if (verdict.needsPassword) {
        return {ErrorKind::NoAgent,
                "This needs a password, but no polkit agent is running to ask for it. Use "
                "core-shieldctl in a terminal, or start your desktop's agent."};
    }
    return {ErrorKind::NotAuthorized, "The password was not accepted, so nothing was changed. Try "
                                      "again with an administrator's password."};
}

} // namespace

void PolkitAuthorizer::authorize(sdbus::MethodCall& call, Request request) {
    const auto interactive = wire::take<bool>(call);
    const std::string sender = Bus::senderOf(call);
    const auto own = std::ranges::count(
        pending_, sender, [](const auto& each) { return each.second.caller.busName; });
    // Until its user is known, a first call cannot be told from a flood. The bus limits
    // connections.
    if (own >= maxPendingPerConnection || (own > 0 && std::ssize(pending_) >= maxPending)) {
        throw tooManyRequests();
    }
    const auto question = bus_.newCall(Bus::daemonAddress(), "GetConnectionCredentials", sender);
    ask(++lastTicket_, question, Bus::usualTimeout, &PolkitAuthorizer::onCallerKnown);
    pending_[lastTicket_] = {call, interactive, std::move(request), {.busName = sender}};
}

void PolkitAuthorizer::ask(Ticket ticket, const sdbus::MethodCall& question, Bus::Timeout timeout,
                           Step next) {
    bus_.send(question, timeout, [this, ticket, next](const Result<sdbus::MethodReply>& answer) {
        onAnswer(ticket, answer, next);
        askForThoseWhoseTurnItIs();
    });
}

void PolkitAuthorizer::onAnswer(Ticket ticket, const Result<sdbus::MethodReply>& answer,
                                Step next) {
    const auto found = pending_.find(ticket);
    if (found == pending_.end() || found->second.abandoned) {
        pending_.erase(ticket);
        return;
    }
    Pending& pending = found->second;
    const sdbus::MethodCall call = pending.call;
    try {
        if (const Error* error = answer.error()) {
            // polkit left without answering, as when it restarts. A prompt is not put again.
            if (error->kind() == ErrorKind::NoHelper && pending.stage == Stage::Asking &&
                !std::exchange(pending.repeated, true)) {
                askPolkit(ticket, pending);
                return;
            }
            throw Error(ErrorKind::NotAuthorized,
                        "polkit could not be asked ({}), so the request was "
                        "refused. Check that polkitd is installed and running.",
                        error->what());
        }
        sdbus::MethodReply reply = answer.value();
        (this->*next)(ticket, pending, reply);
    } catch (const std::exception& exception) {
        pending_.erase(ticket);
        Bus::refuse(call, Error::from(exception));
    }
}

void PolkitAuthorizer::askForThoseWhoseTurnItIs() {
    std::set<Uid> busy;
    for (const auto& [ticket, pending] : pending_) {
        if (pending.stage == Stage::Asking) {
            busy.insert(pending.caller.uid);
        }
    }
    std::vector<Ticket> due;
    for (const auto& [ticket, pending] : pending_) {
        if (pending.stage == Stage::Waiting && busy.insert(pending.caller.uid).second) {
            due.push_back(ticket);
        }
    }
    for (const Ticket ticket : due) {
        Pending& pending = pending_.at(ticket);
        pending.stage = Stage::Asking;
        if (const auto failure = failureOf(attempt([&] { askPolkit(ticket, pending); }))) {
            Bus::refuse(pending_.extract(ticket).mapped().call, *failure);
        }
    }
}

void PolkitAuthorizer::onCallerKnown(Ticket /*ticket*/, Pending& pending,
                                     sdbus::MethodReply& reply) {
    std::map<std::string, sdbus::Variant> credentials;
    reply >> credentials;
    pending.caller.uid = credentials.at("UnixUserID").get<Uid>();
    if (const auto pid = credentials.find("ProcessID"); pid != credentials.end()) {
        pending.caller.pid = pid->second.get<Pid>();
    }
    requireRoomFor(pending.caller.uid);
    pending.stage = Stage::Waiting;
    pending.permission = {.action = pending.request.leastAction};
    if (const auto& plan = pending.request.plan) {
        pending.badPlan = failureOf(attempt([&] { pending.permission = plan(pending.caller); }));
    }
}

/// The first question allows no prompt. That tells "denied by policy" from "wrong password".
void PolkitAuthorizer::askPolkit(Ticket ticket, const Pending& pending) {
    auto question = bus_.newCall(authority(), "CheckAuthorization");
    using Details = std::map<std::string, sdbus::Variant>;
    const sdbus::Struct<std::string, Details> subject(
        "system-bus-name", Details{{"name", sdbus::Variant(pending.caller.busName)}});
    const bool prompts = pending.stage == Stage::Prompting;
    const std::uint32_t allowInteraction = prompts ? 1 : 0;
    question << subject << pending.permission.action << pending.permission.details
             << allowInteraction << (prompts ? cancellationId(ticket) : std::string());
    ask(ticket, question, prompts ? Bus::promptTimeout : Bus::usualTimeout,
        &PolkitAuthorizer::onVerdict);
}

void PolkitAuthorizer::onVerdict(Ticket ticket, Pending& pending, sdbus::MethodReply& reply) {
    const Verdict verdict = readVerdict(reply);
    if (!verdict.authorized || pending.badPlan) {
        refusals_.charge(pending.caller.uid);
    }
    const bool hasPrompted = pending.stage == Stage::Prompting;
    if (!verdict.authorized && (hasPrompted || !verdict.needsPassword)) {
        spdlog::info("Refused {} to user {}", pending.permission.action, pending.caller.uid);
        throw hasPrompted ? refusalAfterPrompt(verdict)
                          : Error(ErrorKind::NotAuthorized,
                                  "This machine's policy does not allow you the action {}. An "
                                  "administrator can allow it in /etc/polkit-1/rules.d.",
                                  pending.permission.action);
    }
    if (pending.badPlan) {
        throw Error(*pending.badPlan);
    }
    if (verdict.authorized) {
        const Pending passed = std::move(pending);
        pending_.erase(ticket);
        passed.request.proceed(passed.caller, passed.permission);
        return;
    }
    if (!pending.interactive) {
        throw Error(ErrorKind::AuthenticationRequired,
                    "This needs an administrator's password in this session.");
    }
    requireRoomForPrompt(pending.caller.uid);
    pending.stage = Stage::Prompting;
    askPolkit(ticket, pending);
}

void PolkitAuthorizer::requireRoomFor(Uid uid) const {
    if (uid != 0 && refusals_.isSpent(uid)) {
        throw Error(ErrorKind::LimitExceeded,
                    "Too many of your requests have been refused. Stop the program that repeats "
                    "them, and try again.");
    }
    std::ptrdiff_t all = 0;
    std::ptrdiff_t own = 0;
    for (const auto& [ticket, pending] : pending_) {
        const bool isIdentified = pending.stage != Stage::Identifying;
        all += isIdentified ? 1 : 0;
        own += isIdentified && pending.caller.uid == uid ? 1 : 0;
    }
    if (all >= maxPending - (own < fewPlaces ? 0 : keptPlaces) ||
        (uid != 0 && own >= maxPendingPerUser)) {
        throw tooManyRequests();
    }
}

void PolkitAuthorizer::requireRoomForPrompt(Uid uid) const {
    std::ptrdiff_t all = 0;
    std::ptrdiff_t own = 0;
    for (const auto& [ticket, pending] : pending_) {
        all += pending.stage == Stage::Prompting ? 1 : 0;
        own += pending.stage == Stage::Prompting && pending.caller.uid == uid ? 1 : 0;
    }
    if (all >= maxPrompts || own >= maxPromptsPerUser) {
        throw Error(ErrorKind::LimitExceeded,
                    "Too many password prompts are open. Answer or cancel one, and try again.");
    }
}

void PolkitAuthorizer::forget(const std::string& busName) {
    std::erase_if(pending_, [&](const auto& each) {
        return each.second.caller.busName == busName && each.second.stage == Stage::Waiting;
    });
    for (auto& [ticket, pending] : pending_) {
        if (pending.caller.busName != busName) {
            continue;
        }
        pending.abandoned = true;
        if (pending.stage == Stage::Prompting) {
            bus_.send(bus_.newCall(authority(), "CancelCheckAuthorization", cancellationId(ticket)),
                      Bus::usualTimeout, [](const Result<sdbus::MethodReply>&) {});
        }
    }
}

} // namespace coreshield
