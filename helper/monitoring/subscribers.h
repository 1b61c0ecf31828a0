#pragma once

#include "dbus/bus.h"
#include "helper/ebpf/monitor.h"
#include "helper/monitoring/redactor.h"
#include "helper/protection/plans.h"

namespace coreshield {

/// Sends each authorized client its own signals.
///
/// The bus would queue without end for a client that has stopped reading, and in the end stop
/// taking messages from the helper. So a ping follows every few signals, and a client that leaves
/// it unanswered gets nothing more until it answers; then it gets what it missed, in brief.
class Subscribers {
public:
    /// The two functions give the present state, for a client that has to catch up.
    Subscribers(Bus& bus, std::function<Status()> status,
                std::function<IntruderReport()> intruders);

    /// Throws if `caller` cannot have this subscription on top of the others.
    void requireRoom(const Caller& caller, const Subscription& subscription) const;
    void add(const Caller& caller, Subscription subscription);
    /// Sends the whole list of intruders, which later signals amend.
    void greet(const std::string& busName);
    bool contains(const std::string& busName) const { return all_.contains(busName); }
    /// Empty if it is no subscriber.
    Subscription subscriptionOf(const std::string& busName) const;
    /// The subscriber, if `subscription` is its present one without the exits of VMs, or with
    /// another deadline and more of its own processes.
    std::optional<Caller> whoAsksForNoMore(const std::string& busName,
                                           const Subscription& subscription) const;
    void remove(const std::string& busName);
    bool empty() const { return all_.empty(); }
    std::vector<Subscription> subscriptions() const;

    void sendSamples(const std::function<Sample(const Subscription&)>& view);
    void sendStatus(const Status& status);
    void sendIntruders(const IntruderReport& news);

private:
    struct Subscriber {
        bool isStalled() const;

        Redactor redactor;
        Subscription subscription;
        unsigned unconfirmed = 0; // Signals sent and not known to have been read.
        bool pinged = false;
        bool missedNews = false;
        std::optional<Sample> backlog;
    };

    void sendNews(const char* signal, const auto& payload);
    void send(const std::string& busName, Subscriber& subscriber, const char* signal,
              const auto& payload);
    void onPingAnswered(const std::string& busName, unsigned confirmed);

    Bus& bus_;
    std::function<Status()> status_;
    std::function<IntruderReport()> intruders_;
    std::map<std::string, Subscriber> all_;
    // Former subscribers that owe the answer to a ping. Each holds one of the few replies that the
    // bus lets the helper await, so they count against the limits.
    std::map<std::string, Subscriber> owing_;
};

} // namespace coreshield
