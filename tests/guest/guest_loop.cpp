// Usage: guest-loop TROUBLE [SECONDS [DEADLINE_MS]]
//
// A periodic loop, as users write them: apart from the trouble "marks", it knows nothing of Core
// Shield. Every few cycles it meets its trouble. At the end it prints the number of its cycles, and
// each that missed the deadline or may have.
#include "include/core-shield/marks.h"

#include <array>
#include <cstdio>
#include <fcntl.h>
#include <functional>
#include <map>
#include <mutex>
#include <poll.h>
#include <string>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr std::uint64_t ms = 1'000'000;
constexpr std::uint64_t periodNs = 10 * ms;
constexpr std::uint64_t troubleNs = 100 * ms;

std::uint64_t now() {
    return core_shield_now();
}

timespec timespecOf(std::uint64_t ns) {
    return {static_cast<time_t>(ns / 1'000'000'000), static_cast<long>(ns % 1'000'000'000)};
}

void require(bool worked, const char* what) {
    if (!worked) {
        std::perror(what);
        _exit(1);
    }
}

void sleepUntil(std::uint64_t ns) {
    const timespec due = timespecOf(ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
}

[[gnu::noinline]] void crunch(std::uint64_t ns) {
    for (const std::uint64_t end = now() + ns; now() < end;) {
        for (int step = 0; step < 2000; ++step) {
            asm volatile("");
        }
    }
}

void become(const char* name, int priority, int cpu = -1) {
    prctl(PR_SET_NAME, name);
    const sched_param rank{priority};
    require(sched_setscheduler(0, priority > 0 ? SCHED_FIFO : SCHED_OTHER, &rank) == 0, name);
    if (cpu_set_t only{}; cpu >= 0) {
        CPU_SET(static_cast<std::size_t>(cpu), &only);
        require(sched_setaffinity(0, sizeof(only), &only) == 0, name);
    }
}

[[noreturn]] void burst() {
    for (;; crunch(troubleNs)) {
        sleepUntil(now() + (7 * periodNs));
    }
}

/// A child that does `work` for each byte that it is sent, and answers with one.
class Server {
public:
    Server(const std::function<void()>& begin, const std::function<void()>& work) {
        require(pipe(there_.data()) == 0 && pipe(back_.data()) == 0, "pipe");
        if (fork() == 0) {
            close(there_[1]);
            begin();
            for (char byte = 0; read(there_[0], &byte, 1) == 1;) {
                work();
                require(write(back_[1], &byte, 1) == 1, "write");
            }
            _exit(0);
        }
    }

    void ask() const { require(write(there_[1], "?", 1) == 1, "write"); }
    void await() const {
        char byte = 0;
        require(read(back_[0], &byte, 1) == 1, "read");
    }

private:
    std::array<int, 2> there_{};
    std::array<int, 2> back_{};
};

using Trouble = std::function<void()>;

std::mutex shared;

[[gnu::noinline]] void readShared() {
    const std::scoped_lock lock(shared);
}

[[gnu::noinline]] void writeShared(const Trouble& meanwhile) {
    const std::scoped_lock lock(shared);
    meanwhile();
}

/// A thread on CPU 1 holds a lock that the loop takes.
Trouble contend(Trouble meanwhile) {
    std::thread([meanwhile = std::move(meanwhile)] {
        become("holder", 0, 1);
        for (;; writeShared(meanwhile)) {
            sleepUntil(now() + (7 * periodNs));
        }
    }).detach();
    return readShared;
}

Trouble nowAndThen(Trouble trouble) {
    return [trouble = std::move(trouble), calls = 0]() mutable {
        if (++calls % 6 == 0) {
            trouble();
        }
    };
}

Trouble beside(void (*thread)()) {
    std::thread(thread).detach();
    return [] {};
}

void touchFreshMemory() {
    constexpr std::size_t bytes = std::size_t{1} << 29;
    static auto* const memory = static_cast<char*>(
        mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    std::size_t used = 0;
    for (const std::uint64_t end = now() + troubleNs; now() < end && used < bytes;) {
        for (int page = 0; page < 16; ++page, used += 4096) {
            memory[used] = 1;
        }
    }
    madvise(memory, used, MADV_DONTNEED); // Freeing more at once would be a trouble of its own.
}

Trouble troubleNamed(const std::string& name) {
    const std::map<std::string, Trouble (*)()> troubles{
        {"work", [] { return nowAndThen([] { crunch(troubleNs); }); }},
        {"little-work", [] { return nowAndThen([] { crunch(2 * periodNs); }); }},
        {"faults", [] { return nowAndThen(touchFreshMemory); }},
        {"lock", [] { return contend([] { sleepUntil(now() + troubleNs); }); }},
        {"inversion",
         [] {
             static const Server hog([] { become("hog", 5, 1); }, [] { crunch(troubleNs); });
             return contend([] {
                 hog.ask(); // It takes this thread's CPU at once.
                 hog.await();
             });
         }},
        {"pipe",
         [] {
             static const Server slow([] { become("server", 0, 1); },
                                      [] { sleepUntil(now() + troubleNs); });
             return nowAndThen([] {
                 slow.ask();
                 slow.await();
             });
         }},
        {"disk",
         [] {
             return nowAndThen([disk = open("/dev/vda", O_RDONLY | O_DIRECT)] {
                 alignas(4096) static std::array<char, 4096> block;
                 for (const std::uint64_t end = now() + troubleNs; now() < end;) {
                     require(pread(disk, block.data(), block.size(), 0) > 0, "/dev/vda");
                 }
             });
         }},
        {"thread", [] { return beside([] { become("mixer", 20), burst(); }); }},
        {"real-time", [] {
             become("guest-loop", 20);
             return beside([] { become("filler", 1), crunch(3'600'000 * ms); });
         }}};
    return troubles.contains(name) ? troubles.at(name)() : [] {};
}

using Wait = std::function<void(std::uint64_t dueNs)>;

Wait waitNamed(const std::string& name) {
    if (name == "timerfd") {
        return [timer = timerfd_create(CLOCK_MONOTONIC, 0)](std::uint64_t dueNs) {
            const itimerspec once{.it_value = timespecOf(dueNs)};
            pollfd ready{.fd = timer, .events = POLLIN};
            require(timerfd_settime(timer, TFD_TIMER_ABSTIME, &once, nullptr) == 0 &&
                        poll(&ready, 1, -1) == 1,
                    "timer");
        };
    }
    return name == "marks"
               ? Wait([](std::uint64_t dueNs) { crunch(dueNs - std::min(dueNs, now())); })
               : sleepUntil;
}

/// A loop cannot tell when it fell asleep, only that it was after its work and before its wait
/// returned.
struct Cycle {
    std::uint64_t startNs = 0;
    std::uint64_t leastNs = 0;
    std::uint64_t mostNs = 0;
};

std::string logOf(std::uint64_t cycles, const std::vector<Cycle>& late, std::uint64_t deadlineNs) {
    std::string log = "cycles " + std::to_string(cycles) + "\n";
    for (const auto& [startNs, leastNs, mostNs] : late) {
        log += (leastNs > deadlineNs ? "missed " : "maybe ") + std::to_string(startNs) + " " +
               std::to_string(leastNs) + " " + std::to_string(mostNs) + "\n";
    }
    return log;
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    // "timerfd+work" also chooses how it waits, and "catch-up+work" skips no period.
    const std::string how = words.at(0).substr(0, words[0].find('+'));
    const std::string what = words[0].substr(words[0].find('+') + 1);
    if (what == "rival") {
        become("rival", 95);
        burst();
    }
    const Trouble trouble = troubleNamed(what);
    const Wait wait = waitNamed(how);
    const std::uint64_t deadlineNs = (words.size() > 2 ? std::stoul(words[2]) : 50) * ms;
    const std::uint64_t endNs =
        now() + ((words.size() > 1 ? std::stoul(words[1]) : 3600) * 1000 * ms);
    core_shield_loop* marks = how == "marks" ? core_shield_open("orders") : nullptr;

    std::vector<Cycle> late;
    late.reserve(10'000);
    std::uint64_t cycles = 0;
    std::uint64_t dueNs = now() + periodNs;
    wait(dueNs);
    for (bool isOver = false; !isOver; ++cycles) {
        const std::uint64_t startNs = dueNs;
        isOver = startNs >= endNs;
        if (marks != nullptr) {
            core_shield_begin_at(marks, startNs);
        }
        if (!isOver) {
            trouble();
        }
        const std::uint64_t workedNs = now() - startNs;
        if (marks != nullptr) {
            core_shield_end(marks);
        }
        dueNs += periodNs * (how == "catch-up" ? 1 : (workedNs / periodNs) + 1);
        if (!isOver) {
            wait(dueNs);
        }
        if (const std::uint64_t mostNs = now() - startNs; mostNs > deadlineNs) {
            // Without marks, nothing tells the last cycle's work from the program's ending.
            late.push_back({startNs, isOver && marks == nullptr ? 0 : workedNs, mostNs});
        }
    }
    const std::string log = logOf(cycles, late, deadlineNs);
    _exit(write(STDOUT_FILENO, log.data(), log.size()) < 0 ? 1 : 0); // The other threads never end.
}
