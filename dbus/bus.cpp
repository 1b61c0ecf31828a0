#include "dbus/bus.h"

#include "base/clock.h"
#include "base/text.h"

#include <algorithm>
#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::string_view errorPrefix = "org.coreshield.Error.";

/// NoHelper stands for any peer that is absent, cannot start, or left without answering.
Error errorOf(const sdbus::Error& error) {
    const std::string_view name = error.getName();
    if (name.starts_with(errorPrefix)) {
        return {enumNamed<ErrorKind>(name.substr(errorPrefix.size())).value_or(ErrorKind::Failed),
                error.getMessage()};
    }
    const bool absent = name.ends_with(".ServiceUnknown") || name.ends_with(".NameHasNoOwner") ||
                        name.ends_with(".NoReply") || name.ends_with(".Disconnected") ||
                        name.ends_with(".TimedOut") || name.ends_with(".UnitMasked") ||
                        name.ends_with(".NoSuchUnit") ||
                        name.starts_with("org.freedesktop.DBus.Error.Spawn.");
    return {absent ? ErrorKind::NoHelper : ErrorKind::Failed, printable(error.getMessage())};
}

template <class Function>
auto translating(const Function& function) {
    try {
        return function();
    } catch (const sdbus::Error& error) {
        throw errorOf(error);
    }
}

/// sdbus-c++ 1.x lets any exception but its own unwind through sd-bus, which is C.
void guarded(const std::function<void()>& callback) noexcept {
    try {
        callback();
    } catch (const std::exception& exception) {
        spdlog::error("{}", exception.what());
    }
}

std::vector<std::string> names(std::string_view spaced) {
    const auto words = split(spaced);
    return {words.begin(), words.end()};
}

std::unique_ptr<sdbus::IProxy> proxyOf(sdbus::IConnection& connection, const Address& address) {
    return sdbus::createProxy(connection, portable::ServiceName(address.service),
                              sdbus::ObjectPath(address.path));
}

std::string signalRule(const Address& from, const char* signal) {
    return fmt::format("type='signal',sender='{}',path='{}',interface='{}',member='{}'",
                       from.service, from.path, from.interface, signal);
}

} // namespace

Bus::Bus()
    : connection_(translating([] { return sdbus::createSystemBusConnection(); })),
      caller_(proxyOf(*connection_, daemonAddress())) {}

Bus::~Bus() = default;

Address Bus::daemonAddress() {
    return {"org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"};
}

sdbus::MethodCall Bus::emptyCall(const Address& to, const char* method) {
    return translating([&] {
        return proxyOf(*connection_, to)
            ->createMethodCall(portable::InterfaceName(to.interface), portable::MemberName(method));
    });
}

void Bus::send(const sdbus::MethodCall& call, Timeout timeout, ReplyHandler handler) {
    const auto onReply = [handler = std::move(handler)](sdbus::MethodReply& reply,
                                                        const sdbus::Error* error) {
        using Reply = Result<sdbus::MethodReply>;
        guarded([&] { handler(error != nullptr ? Reply(errorOf(*error)) : Reply(reply)); });
    };
    translating([&] { portable::callLater(*caller_, call, timeout, onReply); });
}

sdbus::MethodReply Bus::call(const sdbus::MethodCall& call) {
    return translating([&] { return caller_->callMethod(call, usualTimeout); });
}

void Bus::addMatch(const std::string& rule, SignalHandler handler) {
    const auto onMatch = [handler = std::move(handler)](sdbus::Message& message) {
        guarded([&] { handler(message); });
    };
    translating([&] { portable::addMatch(*connection_, rule, onMatch); });
}

void Bus::onSignal(const Address& from, const char* signal, SignalHandler handler) {
    addMatch(signalRule(from, signal), std::move(handler));
}

void Bus::onNameLost(const std::string& name, std::function<void(const std::string&)> handler) {
    const auto filter = name.empty() ? "" : fmt::format(",arg0='{}'", name);
    addMatch(signalRule(daemonAddress(), "NameOwnerChanged") + filter + ",arg2=''",
             [handler = std::move(handler)](sdbus::Message& message) {
                 if (senderOf(message) == daemonAddress().service) {
                     handler(wire::take<std::string>(message));
                 }
             });
}

void Bus::serve(const Address& address, std::span<const Member> members,
                const std::map<std::string, MethodHandler>& handlers) {
    served_ = address;
    object_ = sdbus::createObject(*connection_, sdbus::ObjectPath(address.path));
    std::vector<portable::Served> all;
    for (const Member& member : members) {
        all.push_back({member, names(member.inNames), names(member.outNames)});
        if (member.kind != Member::Kind::signal) {
            all.back().handler = [handler = handlers.at(member.name)](sdbus::MethodCall call) {
                try {
                    handler(call);
                } catch (const std::exception& exception) {
                    refuse(call, Error::from(exception));
                }
            };
        }
    }
    portable::serve(*object_, address.interface, all);
    translating([&] { connection_->requestName(portable::ServiceName(address.service)); });
}

void Bus::giveUpName() {
    translating([&] { connection_->releaseName(portable::ServiceName(served_.service)); });
}

sdbus::Signal Bus::emptySignal(const std::string& receiver, const char* name) {
    sdbus::Signal signal = object_->createSignal(portable::InterfaceName(served_.interface),
                                                 portable::MemberName(name));
    signal.setDestination(receiver);
    return signal;
}

void Bus::refuse(const sdbus::MethodCall& call, const Error& error) {
    // To the caller, NoHelper would mean this service, and not a peer of it.
    const auto kind = error.kind() == ErrorKind::NoHelper ? ErrorKind::Failed : error.kind();
    const portable::ErrorName name(std::string(errorPrefix).append(nameOf(kind)));
    guarded(
        [&] { call.createErrorReply(sdbus::Error(name, printable(error.what(), 2048))).send(); });
}

std::string Bus::senderOf(const sdbus::Message& message) {
    return message.getSender();
}

Bus::Wait Bus::nextWait() const {
    return translating([&] { return portable::nextWait(*connection_); });
}

bool Bus::dispatch() {
    return translating([&] { return portable::dispatch(*connection_); });
}

void Bus::pump(std::chrono::milliseconds limit, int wakeFd) {
    const Wait wait = nextWait();
    const std::uint64_t nowUs = monotonicNs() / 1000;
    const std::uint64_t leftUs = std::max(wait.deadlineMonotonicUs, nowUs) - nowUs;
    const auto timeoutMs = std::min<std::int64_t>(
        limit.count(), leftUs == 0 ? 0 : static_cast<std::int64_t>(leftUs / 1000) + 1);
    std::array descriptors{wait.descriptor, pollfd{.fd = wakeFd, .events = POLLIN}};
    poll(descriptors.data(), descriptors.size(), static_cast<int>(timeoutMs));
    while (dispatch()) {
    }
}

} // namespace coreshield
