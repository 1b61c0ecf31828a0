#include "helper/monitoring/subscribers.h"

#include "base/rows.h"
#include "helper/deadlines/deadline_sampler.h"

namespace coreshield {
namespace {

constexpr std::size_t maxSubscribers = 64;
constexpr std::size_t maxSubscribersPerUser = 32;
constexpr std::size_t maxTasksPerCpu = 128;
constexpr unsigned signalsPerPing = 10;
constexpr unsigned maxUnconfirmed = 30;

} // namespace

bool Subscribers::Subscriber::isStalled() const {
    return unconfirmed >= maxUnconfirmed;
}

Subscribers::Subscribers(Bus& bus, std::function<Status()> status,
                         std::function<IntruderReport()> intruders)
    : bus_(bus), status_(std::move(status)), intruders_(std::move(intruders)) {}

void Subscribers::requireRoom(const Caller& caller, const Subscription& subscription) const {
    std::size_t others = 0;
    std::size_t own = 0;
    std::set<Pid> picked{subscription.picked()};
    std::size_t followers = subscription.cycles() != nullptr ? 1 : 0;
    const auto tracedBy = [](const Subscription& each) {
        return each.trace ? each.cpus : CpuSet{};
    };
    CpuSet traced = tracedBy(subscription);
    for (const auto* group : {&all_, &owing_}) {
        for (const auto& [busName, subscriber] : *group) {
            if (busName != caller.busName) {
                ++others;
                own += subscriber.redactor.uid() == caller.uid ? 1U : 0U;
                picked.insert(subscriber.subscription.picked());
                followers += subscriber.subscription.cycles() != nullptr ? 1U : 0U;
                traced = traced | tracedBy(subscriber.subscription);
            }
        }
    }
    picked.erase(0);
    if (others >= maxSubscribers || own >= maxSubscribersPerUser) {
        throw Error(ErrorKind::LimitExceeded,
                    "The helper serves at most {} watchers, and {} per user. Close one.",
                    maxSubscribers, maxSubscribersPerUser);
    }
    if (traced.size() > Tracer::maxCpus) {
        throw Error(ErrorKind::LimitExceeded,
                    "At most {} CPUs can be traced at once, by all clients together. Name fewer.",
                    Tracer::maxCpus);
    }
    if (followers > DeadlineSampler::maxFollowers) {
        throw Error(ErrorKind::LimitExceeded,
                    "At most {} deadlines and budgets can be checked at once. Wait for one to end.",
                    DeadlineSampler::maxFollowers);
    }
    if (picked.size() > WorkloadIndexes::maxPicked) {
        throw Error(ErrorKind::LimitExceeded,
                    "At most {} different processes can be followed as workloads at "
                    "once. Close a watcher, or pick none.",
                    WorkloadIndexes::maxPicked);
    }
}

void Subscribers::remove(const std::string& busName) {
    if (auto former = all_.extract(busName); former && former.mapped().pinged) {
        former.mapped().subscription = {};
        owing_.insert(std::move(former));
    }
}

Subscription Subscribers::subscriptionOf(const std::string& busName) const {
    const auto found = all_.find(busName);
    return found != all_.end() ? found->second.subscription : Subscription{};
}

std::optional<Caller> Subscribers::whoAsksForNoMore(const std::string& busName,
                                                    const Subscription& subscription) const {
    const auto found = all_.find(busName);
    if (found == all_.end() || found->second.subscription == subscription) {
        return std::nullopt;
    }
    const Subscription& present = found->second.subscription;
    const Uid uid = found->second.redactor.uid();
    Subscription wider = subscription.withCyclesOf(present);
    wider.vms = wider.vms || present.vms;
    if (present.cycles() != nullptr && subscription.cycles() == nullptr && wider.trace) {
        wider.trace->cycles = *present.cycles();
    }
    const auto isNoNews = [&](Pid pid) {
        const auto owner = TaskOwner::read(pid);
        return coreshield::contains(present.cycles()->morePids, pid) || !owner || owner->uid == uid;
    };
    return wider == present && (subscription.cycles() == nullptr ||
                                std::ranges::all_of(subscription.cycles()->morePids, isNoNews))
               ? std::optional(Caller{busName, uid})
               : std::nullopt;
}

void Subscribers::add(const Caller& caller, Subscription subscription) {
    all_.insert(owing_.extract(caller.busName));
    Subscriber& subscriber =
        all_.try_emplace(caller.busName, Subscriber{.redactor = Redactor(caller.uid)})
            .first->second;
    subscriber.subscription = std::move(subscription);
    subscriber.backlog.reset();
}

std::vector<Subscription> Subscribers::subscriptions() const {
    std::vector<Subscription> subscriptions;
    subscriptions.reserve(all_.size());
    for (const auto& each : all_) {
        subscriptions.push_back(each.second.subscription);
    }
    return subscriptions;
}

void Subscribers::send(const std::string& busName, Subscriber& subscriber, const char* signal,
                       const auto& payload) {
    bus_.sendSignal(busName, signal, payload);
    if (++subscriber.unconfirmed >= signalsPerPing && !subscriber.pinged) {
        subscriber.pinged = true;
        const Address client{busName, "/org/coreshield/Subscriber", "org.freedesktop.DBus.Peer"};
        // An error is an answer too: the client has read this far.
        bus_.send(bus_.newCall(client, "Ping"), Bus::Timeout::max(),
                  [this, busName, confirmed = subscriber.unconfirmed](const auto&) {
                      onPingAnswered(busName, confirmed);
                  });
    }
}

void Subscribers::greet(const std::string& busName) {
    Subscriber& subscriber = all_.at(busName);
    if (subscriber.isStalled()) {
        subscriber.missedNews = true;
    } else {
        send(busName, subscriber, "IntrudersChanged", subscriber.redactor.redact(intruders_()));
    }
}

void Subscribers::onPingAnswered(const std::string& busName, unsigned confirmed) {
    owing_.erase(busName);
    const auto found = all_.find(busName);
    if (found == all_.end()) {
        return;
    }
    Subscriber& subscriber = found->second;
    subscriber.pinged = false;
    subscriber.unconfirmed -= std::min(confirmed, subscriber.unconfirmed);
    if (std::exchange(subscriber.missedNews, false)) {
        send(busName, subscriber, "StatusChanged", subscriber.redactor.redact(status_()));
        greet(busName);
    }
}

void Subscribers::sendSamples(const std::function<Sample(const Subscription&)>& view) {
    for (auto& [busName, subscriber] : all_) {
        if (subscriber.subscription.cpus.empty()) {
            continue;
        }
        Sample sample = std::exchange(subscriber.backlog, std::nullopt).value_or(Sample{});
        sample.add(subscriber.redactor.redact(view(subscriber.subscription)), maxTasksPerCpu);
        for (CpuSample& cpu : sample.cpus) { // Or a backlog could outgrow a message.
            if (cpu.interruptions) {
                cpu.interruptions->keepLongest(Interruptions::maxRecordsAmong(sample.cpus.size()));
            }
        }
        if (sample.deadlines) {
            sample.deadlines->tidy(4 * Deadlines::maxMissesPerSample);
        }
        if (subscriber.isStalled()) {
            ++sample.skippedSamples;
            subscriber.backlog = std::move(sample);
        } else {
            send(busName, subscriber, "Sample", sample);
        }
    }
}

void Subscribers::sendNews(const char* signal, const auto& payload) {
    for (auto& [busName, subscriber] : all_) {
        if (subscriber.isStalled()) {
            subscriber.missedNews = true;
        } else {
            send(busName, subscriber, signal, subscriber.redactor.redact(payload));
        }
    }
}

void Subscribers::sendStatus(const Status& status) {
    sendNews("StatusChanged", status);
}

void Subscribers::sendIntruders(const IntruderReport& news) {
    sendNews("IntrudersChanged", news);
}

} // namespace coreshield
