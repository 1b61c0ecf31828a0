#include "gui/session/helper_link.h"

namespace coreshield {

HelperLink::HelperLink() : thread_([this](const std::stop_token& stop) { serve(stop); }) {}

/// A function for the feed's thread that emits `signal` on this object's.
template <class Value>
std::function<void(const Value&)> HelperLink::relay(void (HelperLink::*signal)(const Value&)) {
    return [this, signal](const Value& value) {
        QMetaObject::invokeMethod(
            this, [this, signal, value] { (this->*signal)(value); }, Qt::QueuedConnection);
    };
}

Error HelperLink::lostConnection() {
    return {ErrorKind::NoHelper, tr("The connection to the system bus was lost before the helper "
                                    "answered. Check that D-Bus is running.")
                                     .toStdString()};
}

void HelperLink::serve(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { wakeup_.notify(); });
    Feed feed({.sample = relay(&HelperLink::sampled),
               .status = relay(&HelperLink::statusChanged),
               .intruders = relay(&HelperLink::intrudersChanged),
               .link = relay(&HelperLink::linkChanged),
               .trace = relay(&HelperLink::traceAnswered)},
              Feed::Reconnect::Always);
    while (!stop.stop_requested()) {
        try {
            wakeup_.clear();
            std::unique_lock lock(mutex_);
            const auto commands = std::exchange(commands_, {});
            lock.unlock();
            for (const Command& command : commands) {
                command(feed);
            }
            feed.pump(wakeup_.fd());
        } catch (const std::exception& exception) { // Even /proc cannot be read.
            relay (&HelperLink::linkChanged)(Error::from(exception));
            std::this_thread::sleep_for(std::chrono::seconds(1));
        }
    }
}

void HelperLink::post(Command command) {
    const std::scoped_lock lock(mutex_);
    commands_.push_back(std::move(command));
    wakeup_.notify();
}

void HelperLink::watch(const CpuSet& cpus, Pid workload, Prompt prompt,
                       const std::optional<TraceOptions>& trace, Prompt tracePrompt) {
    post([=](Feed& feed) { feed.watch(cpus, workload, prompt, trace, tracePrompt); });
}

void HelperLink::batchSamples(std::size_t count) {
    post([count](Feed& feed) { feed.batchSamples(count); });
}

} // namespace coreshield
