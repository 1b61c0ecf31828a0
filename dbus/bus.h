#pragma once

#include "base/error.h"
#include "dbus/interface.h"
#include "dbus/wire.h"

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <span>

namespace coreshield {

/// A connection to the system bus. It belongs to one thread. Callbacks run inside dispatch(); what
/// they throw is logged, or for a method handler sent to the caller.
class Bus {
public:
    using Timeout = std::chrono::microseconds;
    using ReplyHandler = std::function<void(const Result<sdbus::MethodReply>&)>;
    using SignalHandler = std::function<void(sdbus::Message&)>;
    using MethodHandler = std::function<void(sdbus::MethodCall&)>;

    static constexpr Timeout usualTimeout = std::chrono::seconds(60);
    /// For calls that wait on a person at a password prompt.
    static constexpr Timeout promptTimeout = std::chrono::hours(24);

    Bus();
    Bus(const Bus&) = delete;
    Bus& operator=(const Bus&) = delete;
    ~Bus();

    static Address daemonAddress();

    template <class... Arguments>
    sdbus::MethodCall newCall(const Address& to, const char* method,
                              const Arguments&... arguments) {
        sdbus::MethodCall message = emptyCall(to, method);
        (wire::write(message, arguments), ...);
        return message;
    }

    void send(const sdbus::MethodCall& call, Timeout timeout, ReplyHandler handler);
    /// Blocks, and runs no callback meanwhile.
    sdbus::MethodReply call(const sdbus::MethodCall& call);

    template <class Value>
    Value property(const Address& of, const std::string& name) {
        auto reply = call(newCall({of.service, of.path, "org.freedesktop.DBus.Properties"}, "Get",
                                  of.interface, name));
        return wire::take<sdbus::Variant>(reply).get<Value>();
    }

    /// Anyone may send a connection a signal, so a handler must check the sender.
    void onSignal(const Address& from, const char* signal, SignalHandler handler);
    /// `handler` gets each name that loses its owner. An empty `name` means all of them.
    void onNameLost(const std::string& name, std::function<void(const std::string&)> handler);

    /// Serves `members` and takes the name. Throws if a method has no handler.
    void serve(const Address& address, std::span<const Member> members,
               const std::map<std::string, MethodHandler>& handlers);
    void giveUpName();

    template <class Payload>
    void sendSignal(const std::string& receiver, const char* name, const Payload& payload) {
        sdbus::Signal signal = emptySignal(receiver, name);
        wire::write(signal, payload);
        signal.send();
    }

    template <class... Values>
    static void reply(const sdbus::MethodCall& call, const Values&... values) {
        sdbus::MethodReply message = call.createReply();
        (wire::write(message, values), ...);
        message.send();
    }
    static void refuse(const sdbus::MethodCall& call, const Error& error);
    static std::string senderOf(const sdbus::Message& message);

    /// What an event loop must wait for before it calls dispatch().
    using Wait = portable::Wait;
    Wait nextWait() const;
    /// Handles one message, or returns false. Throws when the connection is lost.
    bool dispatch();
    /// Sleeps until there is traffic, `wakeFd` is readable or `limit` is over; then dispatches.
    void pump(std::chrono::milliseconds limit, int wakeFd = -1);

private:
    sdbus::MethodCall emptyCall(const Address& to, const char* method);
    sdbus::Signal emptySignal(const std::string& receiver, const char* name);
    void addMatch(const std::string& rule, SignalHandler handler);

    std::unique_ptr<sdbus::IConnection> connection_;
    std::unique_ptr<sdbus::IProxy> caller_; // Owns the calls in flight, whatever their destination.
    std::unique_ptr<sdbus::IObject> object_;
    Address served_;
};

} // namespace coreshield
