#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <systemd/sd-event.h>

namespace coreshield {

class Bus;

/// sd-event with C++ callbacks. What a callback throws is logged.
class EventLoop {
public:
    using Callback = std::function<void()>;

    class Source {
    public:
        explicit Source(Callback callback) : callback_(std::move(callback)) {}
        Source(const Source&) = delete;
        Source& operator=(const Source&) = delete;
        ~Source() { sd_event_source_disable_unref(source_); }

        /// For timers: fire once, after `delay`.
        void start(std::chrono::microseconds delay);
        void stop();
        bool isRunning() const;

    private:
        friend class EventLoop;
        static int fire(void* source) noexcept;

        Callback callback_;
        sd_event_source* source_ = nullptr;
    };

    EventLoop();
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;
    ~EventLoop();

    /// The timer starts stopped.
    Source& addTimer(Callback callback);
    Source& onReadable(int fd, Callback callback);
    /// The same, for as long as the result lives. Its own callback may destroy it.
    std::unique_ptr<Source> watch(int fd, Callback callback);
    /// Blocks the signal in this thread. Other threads must block it too.
    void onSignal(int signal, Callback callback);

    /// Serves `bus` and the sources until quit(). Throws if the bus is lost.
    void run(Bus& bus);
    void quit() { quitting_ = true; }

private:
    void addReadable(Source& source, int fd);

    sd_event* event_ = nullptr;
    std::list<Source> sources_;
    bool quitting_ = false;
};

} // namespace coreshield
