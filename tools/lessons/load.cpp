#include "tools/lessons/load.h"

#include "base/clock.h"
#include "base/files.h"
#include "system/kernel.h"
#include "system/machine.h"
#include "system/reservation.h"
#include "tools/lab/spin.h"

#include <mutex>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <thread>
#include <unistd.h>

namespace coreshield::lessons {
namespace {

constexpr std::uint64_t ms = 1'000'000;

timespec timespecOf(std::uint64_t ns) {
    return {static_cast<time_t>(ns / 1'000'000'000), static_cast<long>(ns % 1'000'000'000)};
}

void work(std::uint64_t ns) {
    for (const std::uint64_t endNs = threadCpuNs() + ns; threadCpuNs() < endNs;) {
        spinBriefly();
    }
}

/// A period that has passed is skipped.
[[noreturn]] void every(std::uint64_t periodNs, const auto& step) {
    for (;; step()) {
        const timespec due = timespecOf((monotonicNs() / periodNs * periodNs) + periodNs);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
    }
}

[[noreturn]] void spin() {
    while (true) {
        spinBriefly();
    }
}

void startThread(const char* name, int nice, void (*body)()) {
    std::thread([=] {
        prctl(PR_SET_NAME, name);
        setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), nice);
        body();
    }).detach();
}

[[noreturn]] void armTimers() {
    constexpr std::uint64_t apartNs = 100'000;
    std::array<FileDescriptor, 200> timers;
    std::ranges::generate(timers,
                          [] { return FileDescriptor(timerfd_create(CLOCK_MONOTONIC, 0)); });
    while (true) {
        std::uint64_t dueNs = monotonicNs() + (2 * ms);
        for (const FileDescriptor& timer : timers) {
            const itimerspec once{.it_value = timespecOf(dueNs += apartNs)};
            timerfd_settime(timer.get(), TFD_TIMER_ABSTIME, &once, nullptr);
        }
        while (monotonicNs() < dueNs) {
            spinBriefly();
        }
    }
}

[[noreturn]] void mapAndFree() {
    constexpr std::size_t bytes = 4096;
    for (;; spinBriefly()) {
        void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        munmap(page, bytes);
    }
}

[[noreturn]] void invertPriorities() {
    static std::mutex shared;
    startThread("compressor", 3, spin);
    startThread("logger", 19, [] {
        every(500 * ms, [] {
            const std::scoped_lock held(shared);
            work(8 * ms);
        });
    });
    every(10 * ms, [] { const std::scoped_lock held(shared); });
}

void pinTo(const CpuSet& cpus) {
    if (!kernel().setAffinity(0, cpus)) {
        throw Error::system("The lesson may not run on " + cpus.label());
    }
}

} // namespace

void becomeLoad(Lesson lesson, Cpu cpu) {
    alarm(120);
    if (lesson == Lesson::TlbShootdown) {
        pinTo(Machine::read().online - protectedCpus() - CpuSet{cpu});
        startThread("allocator", 0, mapAndFree);
    }
    pinTo({cpu});
    prctl(PR_SET_NAME, loadName);
    switch (lesson) {
    case Lesson::InterruptStorm:
        armTimers();
    case Lesson::PriorityInversion:
        invertPriorities();
    case Lesson::Throttling:
        every(500 * ms, [] { work(60 * ms); });
    default:
        spin();
    }
}

} // namespace coreshield::lessons
