// What differs between sdbus-c++ 1.x and 2.x, under one set of names.
#pragma once

#include "dbus/interface.h"

#include <poll.h>
#include <sdbus-c++/sdbus-c++.h>

namespace coreshield::portable {

/// A method with its handler, or a signal.
struct Served {
    const Member& member;
    std::vector<std::string> inNames;
    std::vector<std::string> outNames;
    sdbus::method_callback handler;
};

struct Wait {
    pollfd descriptor;
    std::uint64_t deadlineMonotonicUs; // UINT64_MAX if there is none.
};

#if CORE_SHIELD_SDBUS_MAJOR >= 2

using ServiceName = sdbus::ServiceName;
using InterfaceName = sdbus::InterfaceName;
using MemberName = sdbus::MemberName;
using ErrorName = sdbus::Error::Name;

template <class T>
std::string signatureOf() {
    return {sdbus::signature_of_v<T>.begin(), sdbus::signature_of_v<T>.end()};
}

/// A signature, as the functions that open and enter containers take it.
inline const char* types(const std::string& signature) {
    return signature.c_str();
}

/// `handler` takes the reply, and a pointer to the error if there is one.
void callLater(sdbus::IProxy& proxy, const sdbus::MethodCall& call,
               std::chrono::microseconds timeout, auto handler) {
    proxy.callMethodAsync(
        call,
        [handler = std::move(handler)](sdbus::MethodReply reply,
                                       std::optional<sdbus::Error> error) {
            handler(reply, error ? &*error : nullptr);
        },
        timeout);
}

void addMatch(sdbus::IConnection& connection, const std::string& rule, auto handler) {
    connection.addMatch(
        rule, [handler = std::move(handler)](sdbus::Message message) { handler(message); });
}

inline void serve(sdbus::IObject& object, const std::string& interface,
                  const std::vector<Served>& all) {
    std::vector<sdbus::VTableItem> table;
    for (const auto& [member, inNames, outNames, handler] : all) {
        const sdbus::Signature in(member.inTypes);
        const sdbus::Signature out(member.outTypes);
        if (member.kind == Member::Kind::signal) {
            table.emplace_back(sdbus::SignalVTableItem{MemberName(member.name), out, outNames});
        } else {
            table.emplace_back(sdbus::MethodVTableItem{MemberName(member.name), in, inNames, out,
                                                       outNames, handler});
        }
    }
    object.addVTable(InterfaceName(interface), std::move(table));
}

/// Its second descriptor only wakes a loop in another thread than the one that sends.
inline Wait nextWait(const sdbus::IConnection& connection) {
    const auto data = connection.getEventLoopPollData();
    return {{.fd = data.fd, .events = data.events},
            data.timeout == decltype(data.timeout)::max()
                ? UINT64_MAX
                : static_cast<std::uint64_t>(data.timeout.count())};
}

inline bool dispatch(sdbus::IConnection& connection) {
    return connection.processPendingEvent();
}

#else

using ServiceName = std::string;
using InterfaceName = std::string;
using MemberName = std::string;
using ErrorName = std::string;

template <class T>
std::string signatureOf() {
    return sdbus::signature_of<T>::str();
}

inline const std::string& types(const std::string& signature) {
    return signature; // NOLINT(bugprone-return-const-ref-from-parameter): it is passed on at once.
}

void callLater(sdbus::IProxy& proxy, const sdbus::MethodCall& call,
               std::chrono::microseconds timeout, auto handler) {
    proxy.callMethod(call, std::move(handler), timeout);
}

void addMatch(sdbus::IConnection& connection, const std::string& rule, auto handler) {
    connection.addMatch(rule, std::move(handler), sdbus::floating_slot);
}

inline void serve(sdbus::IObject& object, const std::string& interface,
                  const std::vector<Served>& all) {
    for (const auto& [member, inNames, outNames, handler] : all) {
        if (member.kind == Member::Kind::signal) {
            object.registerSignal(interface, member.name, member.outTypes, outNames);
        } else {
            object.registerMethod(interface, member.name, member.inTypes, inNames, member.outTypes,
                                  outNames, handler);
        }
    }
    object.finishRegistration();
}

inline Wait nextWait(const sdbus::IConnection& connection) {
    const auto data = connection.getEventLoopPollData();
    return {{.fd = data.fd, .events = data.events}, data.timeout_usec};
}

inline bool dispatch(sdbus::IConnection& connection) {
    return connection.processPendingRequest();
}

#endif

} // namespace coreshield::portable
