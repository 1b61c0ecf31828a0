// Usage: bench-load switches|softirqs|syscalls|disk|cycles|marks
//
// For each line "SECONDS PER_SECOND" on its input, it repeats one operation at that rate, or with 0
// as fast as it can. It answers with the nanoseconds that one took, and with that time in units of
// a yardstick that runs between the batches. Both are medians, so a stray interruption does not
// count.
#include "include/core-shield/marks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <fcntl.h>
#include <functional>
#include <iostream>
#include <map>
#include <netinet/in.h>
#include <string>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Operation = std::function<void()>;

int checked(long result, const char* what) {
    if (result < 0) {
        std::perror(what);
        _exit(1);
    }
    return static_cast<int>(result);
}

/// A byte there and back, which is two context switches.
Operation switches() {
    std::array<int, 2> there{};
    std::array<int, 2> back{};
    checked(pipe(there.data()) | pipe(back.data()), "pipe");
    if (checked(fork(), "fork") == 0) {
        close(there[1]);
        for (char byte = 0; read(there[0], &byte, 1) == 1;) {
            checked(write(back[1], &byte, 1), "write");
        }
        _exit(0);
    }
    return [=] {
        char byte = 0;
        checked(write(there[1], &byte, 1), "write");
        checked(read(back[0], &byte, 1), "read");
    };
}

/// A datagram to itself, which is one NET_RX.
Operation softirqs() {
    const int own = checked(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* address = reinterpret_cast<sockaddr*>(&place);
    socklen_t size = sizeof(place);
    checked(bind(own, address, size), "bind");
    checked(getsockname(own, address, &size), "getsockname");
    checked(connect(own, address, size), "connect");
    return [=] {
        char byte = 0;
        checked(write(own, &byte, 1), "write");
        checked(read(own, &byte, 1), "read");
    };
}

Operation syscalls() {
    return [] { syscall(SYS_getppid); };
}

/// A block of this program's own file, past the cache, which is one device IRQ.
Operation disk() {
    const int file = checked(open("/proc/self/exe", O_RDONLY | O_DIRECT), "open with O_DIRECT");
    return [=] {
        alignas(4096) static std::array<char, 4096> block;
        checked(pread(file, block.data(), block.size(), 0), "read");
    };
}

/// The time that a load has left to a busy loop. It is no part of the load's own.
std::atomic<std::uint64_t> spareNs;

/// A sleep on a timer, which is one IRQ, one wake-up and two context switches. A busy loop fills
/// the sleep, since an idle virtual CPU would time its host.
Operation cycles() {
    std::thread([] {
        constexpr std::uint64_t shortestGapNs = 500;
        const sched_param none{};
        checked(sched_setscheduler(0, SCHED_IDLE, &none), "SCHED_IDLE");
        for (std::uint64_t thenNs = core_shield_now();;) {
            const std::uint64_t nowNs = core_shield_now();
            const std::uint64_t stepNs = nowNs - std::exchange(thenNs, nowNs);
            spareNs += stepNs < shortestGapNs ? stepNs : 0;
        }
    }).detach();
    checked(prctl(PR_SET_TIMERSLACK, 1), "timer slack");
    return [] { std::this_thread::sleep_for(std::chrono::microseconds(100)); };
}

/// A hundred marked cycles with no work in them.
Operation marks() {
    return [loop = core_shield_open("load")] {
        for (int cycle = 0; cycle < 100; ++cycle) {
            core_shield_begin(loop);
            core_shield_end(loop);
        }
    };
}

/// A byte through a pipe to itself. It passes no hook, and slows down as the loads do when a
/// virtual machine's host is busy.
Operation yardstick() {
    std::array<int, 2> ends{};
    checked(pipe(ends.data()), "pipe");
    return [=] {
        char byte = 0;
        checked(write(ends[1], &byte, 1), "write");
        checked(read(ends[0], &byte, 1), "read");
    };
}

constexpr int batch = 50;

double batchNs(const Operation& operation) {
    const std::uint64_t startNs = core_shield_now() - spareNs;
    for (int iteration = 0; iteration < batch; ++iteration) {
        operation();
    }
    return static_cast<double>(core_shield_now() - spareNs - startNs) / batch;
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

void answer(const Operation& operation, const Operation& unit, Seconds length, double perSecond) {
    const auto began = Clock::now();
    const Seconds period(perSecond > 0 ? batch / perSecond : 0);
    std::vector<double> ns;
    std::vector<double> units;
    while (Clock::now() - began < length || ns.empty()) {
        ns.push_back(batchNs(operation));
        units.push_back(ns.back() / batchNs(unit));
        std::this_thread::sleep_until(began + (period * static_cast<double>(ns.size())));
    }
    std::cout << R"({"ns": )" << median(ns) << R"(, "units": )" << median(units) << "}\n"
              << std::flush;
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, Operation (*)()> loads{
        {"switches", switches}, {"softirqs", softirqs}, {"syscalls", syscalls},
        {"disk", disk},         {"cycles", cycles},     {"marks", marks}};
    if (argc != 2 || !loads.contains(argv[1])) {
        return 2;
    }
    const Operation operation = loads.at(argv[1])();
    const Operation unit = yardstick();
    for (double seconds = 0, perSecond = 0; std::cin >> seconds >> perSecond;) {
        answer(operation, unit, Seconds(seconds), perSecond);
    }
}
