#include "gui/helper_link.h"

namespace coreshield {

HelperLink::HelperLink(QObject* parent)
    : QObject(parent), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

/// A function for the feed's thread that emits `signal` on this object's.
template <class Value>
std::function<void(const Value&)> HelperLink::relay(void (HelperLink::*signal)(const Value&)) {
    return [this, signal](const Value& value) {
        QMetaObject::invokeMethod(
            this, [this, signal, value] { (this->*signal)(value); }, Qt::QueuedConnection);
    };
}

template <class Value>
void HelperLink::finish(const Result<Value>& result) {
    const Error* error = result.error();
    relay (&HelperLink::changeFinished)(error != nullptr ? std::optional(*error) : std::nullopt);
}

void HelperLink::serve(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { doorbell_.ring(); });
    Feed feed({.sample = relay(&HelperLink::sampled),
               .status = relay(&HelperLink::statusChanged),
               .intruders = relay(&HelperLink::intrudersChanged),
               .link = relay(&HelperLink::linkChanged)},
              Feed::Reconnect::Always);
    while (!stop.stop_requested()) {
        try {
            doorbell_.clear();
            std::unique_lock lock(mutex_);
            const auto commands = std::exchange(commands_, {});
            lock.unlock();
            for (const Command& command : commands) {
                command(feed);
            }
            feed.pump(doorbell_.fd());
        } catch (const std::exception& exception) { // Even /proc cannot be read.
            relay (&HelperLink::linkChanged)(Error::from(exception));
            std::this_thread::sleep_for(std::chrono::seconds(1));
        }
    }
}

void HelperLink::post(Command command) {
    const std::scoped_lock lock(mutex_);
    commands_.push_back(std::move(command));
    doorbell_.ring();
}

void HelperLink::postChange(std::function<void(Client&)> change) {
    post([this, change = std::move(change)](Feed& feed) {
        if (const auto sent = attempt([&] { change(feed.client()); }); sent.error() != nullptr) {
            finish(sent);
        }
    });
}

void HelperLink::watch(const CpuSet& cpus, Pid workload, Prompt prompt) {
    post([=](Feed& feed) { feed.watch(cpus, workload, prompt); });
}

void HelperLink::preview(const CpuSet& cpus, const ProtectOptions& options) {
    post([=, this](Feed&) {
        relay (&HelperLink::previewed)(attempt([&] { return Preview::of(cpus, options); }));
    });
}

void HelperLink::protect(const CpuSet& cpus, const ProtectOptions& options,
                         std::vector<Resident> workloads) {
    postChange([=, this, workloads = std::move(workloads)](Client& client) {
        client.protect(cpus, false, options, Prompt::IfNeeded,
                       [=, this, &client](const Result<Status>& done) {
                           if (done.error() != nullptr) {
                               finish(done);
                           } else {
                               admitEach(client, workloads, std::monostate{});
                           }
                       });
    });
}

void HelperLink::admitEach(Client& client, std::vector<Resident> workloads, const Result<>& soFar) {
    const Error* error = soFar.error();
    if (error != nullptr && (workloads.empty() || error->isAboutAuthorization())) {
        const QString text = tr("The cores are protected, but a workload was not admitted: %1");
        finish(Result<>(Error(ErrorKind::Failed, text.arg(error->what()).toStdString())));
    } else if (workloads.empty()) {
        finish(soFar);
    } else {
        const Resident next = workloads.front();
        workloads.erase(workloads.begin());
        client.admit(next.cpus, {next.pid, next.tid}, Prompt::IfNeeded,
                     [=, this, &client](const Result<>& done) {
                         admitEach(client, workloads, done.error() != nullptr ? done : soFar);
                     });
    }
}

void HelperLink::admit(const Resident& workload) {
    postChange([=, this](Client& client) {
        client.admit(workload.cpus, {workload.pid, workload.tid}, Prompt::IfNeeded,
                     [this](const Result<>& done) { finish(done); });
    });
}

void HelperLink::release(const CpuSet& cpus) {
    postChange([=, this](Client& client) {
        client.release(cpus, Prompt::IfNeeded,
                       [this](const Result<CpuSet>& done) { finish(done); });
    });
}

} // namespace coreshield
