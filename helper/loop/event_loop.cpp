#include "helper/loop/event_loop.h"

#include "base/clock.h"
#include "dbus/bus.h"

#include <csignal>
#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::uint64_t accuracyUs = 1000; // sd-event's own default is a quarter of a second.

void check(int result) {
    if (result < 0) {
        throw Error::system("The event loop failed", -result);
    }
}

} // namespace

int EventLoop::Source::fire(void* source) noexcept {
    try {
        Callback(static_cast<Source*>(source)->callback_)(); // A copy outlives the source.
    } catch (const std::exception& exception) {
        spdlog::error("{}", exception.what());
    }
    return 0;
}

void EventLoop::Source::start(std::chrono::microseconds delay) {
    check(sd_event_source_set_time_relative(source_, static_cast<std::uint64_t>(delay.count())));
    check(sd_event_source_set_enabled(source_, SD_EVENT_ONESHOT));
}

void EventLoop::Source::stop() {
    check(sd_event_source_set_enabled(source_, SD_EVENT_OFF));
}

bool EventLoop::Source::isRunning() const {
    return sd_event_source_get_enabled(source_, nullptr) > 0;
}

EventLoop::EventLoop() {
    check(sd_event_new(&event_));
}

EventLoop::~EventLoop() {
    sources_.clear();
    sd_event_unref(event_);
}

EventLoop::Source& EventLoop::addTimer(Callback callback) {
    Source& timer = sources_.emplace_back(std::move(callback));
    check(sd_event_add_time(
        event_, &timer.source_, CLOCK_MONOTONIC, 0, accuracyUs,
        [](sd_event_source*, std::uint64_t, void* self) { return Source::fire(self); }, &timer));
    timer.stop();
    return timer;
}

void EventLoop::addReadable(Source& source, int fd) {
    check(sd_event_add_io(
        event_, &source.source_, fd, EPOLLIN,
        [](sd_event_source*, int, std::uint32_t, void* self) { return Source::fire(self); },
        &source));
}

EventLoop::Source& EventLoop::onReadable(int fd, Callback callback) {
    Source& source = sources_.emplace_back(std::move(callback));
    addReadable(source, fd);
    return source;
}

std::unique_ptr<EventLoop::Source> EventLoop::watch(int fd, Callback callback) {
    auto source = std::make_unique<Source>(std::move(callback));
    addReadable(*source, fd);
    return source;
}

void EventLoop::onSignal(int signal, Callback callback) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, signal);
    check(-pthread_sigmask(SIG_BLOCK, &blocked, nullptr));
    Source& source = sources_.emplace_back(std::move(callback));
    check(sd_event_add_signal(
        event_, &source.source_, signal,
        [](sd_event_source*, const signalfd_siginfo*, void* self) { return Source::fire(self); },
        &source));
}

void EventLoop::run(Bus& bus) {
    const Source& traffic = onReadable(bus.nextWait().descriptor.fd, [] {});
    while (!quitting_) {
        // One message, then one source: a flood of calls cannot starve the timers.
        const bool busy = bus.dispatch();
        const Bus::Wait wait = bus.nextWait();
        check(sd_event_source_set_io_events(traffic.source_,
                                            static_cast<std::uint32_t>(wait.descriptor.events)));
        const std::uint64_t nowUs = monotonicNs() / 1000;
        const auto leftUs = std::max(wait.deadlineMonotonicUs, nowUs) - nowUs;
        check(sd_event_run(event_, busy ? 0 : std::min<std::uint64_t>(leftUs, 60'000'000)));
    }
}

} // namespace coreshield
