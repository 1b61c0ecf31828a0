// Small real loads for the guest tests.
#include "base/clock.h"
#include "client/stop_request.h"
#include "dbus/bus.h"
#include "system/kernel.h"
#include "tools/lab/spin.h"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <netinet/in.h>
#include <random>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

using Arguments = std::vector<std::string>;

void spinFor(std::chrono::milliseconds length) {
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) {
        spinBriefly();
    }
}

/// pin LIST [NAME]: asks for the CPUs five times a second, and spins in between.
int pin(const Arguments& arguments) {
    prctl(PR_SET_NAME, arguments.size() > 1 ? arguments[1].c_str() : "self-pinner");
    while (true) {
        kernel().setAffinity(0, CpuSet::fromKernel(arguments.at(0)));
        spinFor(200ms);
    }
}

int wakeAndWork(const Arguments& /*none*/) {
    while (true) {
        std::this_thread::sleep_for(20ms);
        spinFor(1ms);
    }
}

/// threads [COUNT]: sleeps in three threads, or that many.
int sleepInThreads(const Arguments& arguments) {
    std::vector<std::jthread> others(arguments.empty() ? 2 : std::stoul(arguments[0]) - 1);
    std::ranges::generate(others, [] { return std::jthread(pause); });
    return pause();
}

/// spread [pinned]: two threads spin. With the word, they pin themselves to CPUs 2 and 3.
int spread(const Arguments& arguments) {
    std::vector<std::jthread> threads;
    for (const Cpu cpu : {2U, 3U}) {
        threads.emplace_back([&arguments, cpu] {
            if (!arguments.empty()) {
                kernel().setAffinity(0, {cpu});
            }
            prctl(PR_SET_NAME, cpu == 2 ? "first" : "second");
            spinFor(1h);
        });
    }
    if (!arguments.empty()) {
        kernel().setAffinity(0, {2});
    }
    return pause();
}

/// Each datagram that it sends itself takes a soft IRQ on its own CPU.
int sendDatagrams(const Arguments& /*none*/) {
    const FileDescriptor self(socket(AF_INET, SOCK_DGRAM, 0));
    const sockaddr_in loopback{
        .sin_family = AF_INET, .sin_port = htons(4000), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const auto* address = reinterpret_cast<const sockaddr*>(&loopback);
    bool good = self && bind(self.get(), address, sizeof(loopback)) == 0;
    for (int round = 0; good && round < 500; ++round) {
        good = sendto(self.get(), "", 1, 0, address, sizeof(loopback)) == 1;
    }
    return good ? 0 : 1;
}

/// pair [SECONDS]: a second thread calls itself "hot" after that long, and wakes now and then.
int startPair(const Arguments& arguments) {
    const std::jthread hot([&] {
        std::this_thread::sleep_for(
            std::chrono::seconds(arguments.empty() ? 0 : std::stoi(arguments[0])));
        prctl(PR_SET_NAME, "hot");
        wakeAndWork({});
    });
    return pause();
}

/// Five times, it sleeps and then spins for 40 ms. It prints when each spin began and ended.
int burst(const Arguments& /*none*/) {
    prctl(PR_SET_NAME, "burster");
    std::array<std::pair<std::uint64_t, std::uint64_t>, 5> times{};
    for (auto& [start, end] : times) {
        std::this_thread::sleep_for(200ms);
        start = monotonicNs();
        spinFor(40ms);
        end = monotonicNs();
    }
    std::this_thread::sleep_for(100ms);
    std::string spans;
    for (const auto& [start, end] : times) {
        spans += std::to_string(start) + " " + std::to_string(end) + "\n";
    }
    return std::fputs(spans.c_str(), stdout) < 0 ? 1 : 0;
}

/// shootdown [CPU]: spins there, or on CPU 3, while a second thread, on CPU 1, maps and unmaps a
/// page.
int shootDown(const Arguments& arguments) {
    const std::jthread unmapper([] {
        kernel().setAffinity(0, {1});
        prctl(PR_SET_NAME, "unmapper");
        for (;; std::this_thread::sleep_for(50ms)) {
            munmap(mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                   1);
        }
    });
    kernel().setAffinity(0, CpuSet::fromKernel(arguments.empty() ? "3" : arguments[0]));
    spinFor(1h);
    return 0;
}

/// blink FILE: a child moves to CPU 3, runs FILE there, and is gone.
int blink(const Arguments& arguments) {
    if (fork() == 0) {
        kernel().setAffinity(0, {3});
        execl(arguments.at(0).c_str(), "blink", nullptr);
        _exit(1);
    }
    int status = 1;
    wait(&status);
    return status;
}

int askWithoutEnd(const Arguments& /*none*/) {
    while (true) {
        kernel().setAffinity(0, {3});
    }
}

/// ask LIST: asks for the CPUs until SIGTERM, and then prints how often it asked, and how often it
/// then found itself on CPU 3.
int askAndCount(const Arguments& arguments) {
    const StopRequest stop;
    const CpuSet cpus = CpuSet::fromKernel(arguments.at(0));
    prctl(PR_SET_NAME, "asker");
    std::uint64_t requests = 0;
    std::uint64_t iterations = 0;
    for (; !stop; ++requests) {
        kernel().setAffinity(0, cpus);
        iterations += sched_getcpu() == 3 ? 1U : 0U;
    }
    return std::puts((std::to_string(requests) + " " + std::to_string(iterations)).c_str()) < 0 ? 1
                                                                                                : 0;
}

/// Its first thread exits, and a second one, "heir", lives on.
int leaveAThread(const Arguments& /*none*/) {
    std::thread([] {
        prctl(PR_SET_NAME, "heir");
        pause();
    }).detach();
    pthread_exit(nullptr);
}

/// When its input ends, each process starts the next and exits.
int forkWithoutEnd(const Arguments& /*none*/) {
    (void)std::getchar();
    while (fork() == 0) {
    }
    _exit(0);
}

/// churn COUNT: that many processes, one after another, each of which asks for CPU 3 and ends.
int churn(const Arguments& arguments) {
    for (auto left = std::stoul(arguments.at(0)); left > 0; --left) {
        alignas(16) static std::array<char, 65536> stack;
        const auto ask = [](void*) { return kernel().setAffinity(0, {3}) ? 1 : 0; };
        int status = 1;
        // Sharing the memory spares the emulator a copy of the page tables for each.
        waitpid(clone(ask, stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr), &status, 0);
        if (status != 0) {
            return 1;
        }
    }
    return 0;
}

/// Subscribes again and again, and never reads a signal or answers a ping.
int subscribeDeafly(const Arguments& /*none*/) {
    Bus bus;
    for (int round = 0; round < 3; ++round) {
        bus.call(bus.newCall(helperAddress(), "Subscribe", CpuSet{3}, Pid{0}, false));
        std::this_thread::sleep_for(2s);
        bus.call(bus.newCall(helperAddress(), "Unsubscribe"));
    }
    return 0;
}

/// work MS: ends when it has had that much CPU time. The emulator runs all CPUs on one thread, so a
/// fixed number of steps would take longer whenever another CPU is busy.
int work(const Arguments& arguments) {
    while (threadCpuNs() < std::stoul(arguments.at(0)) * 1'000'000) {
        spinBriefly();
    }
    return 0;
}

/// on-call FIFO: takes that file's name, and spins once soon after each line that comes.
int spinOnCall(const Arguments& arguments) {
    const FileDescriptor calls(open(arguments.at(0).c_str(), O_RDWR));
    prctl(PR_SET_NAME, Path(arguments[0]).filename().c_str());
    for (char byte = 0; read(calls.get(), &byte, 1) == 1; spinFor(100ms)) {
        std::this_thread::sleep_for(150ms);
    }
    return 1;
}

/// bursts SEED: in each second of the clock it spins or rests, as the seed has it.
[[noreturn]] int burstAtRandom(const Arguments& arguments) {
    const std::uint64_t seed = std::stoul(arguments.at(0));
    while (true) {
        const bool spins = std::mt19937_64(seed + (monotonicNs() / 1'000'000'000))() % 2 == 0;
        spins ? spinFor(50ms) : std::this_thread::sleep_for(50ms);
    }
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, int (*)(const Arguments&)> loads{{"pin", pin},
                                                                 {"wake", wakeAndWork},
                                                                 {"threads", sleepInThreads},
                                                                 {"spread", spread},
                                                                 {"datagrams", sendDatagrams},
                                                                 {"pair", startPair},
                                                                 {"burst", burst},
                                                                 {"bursts", burstAtRandom},
                                                                 {"on-call", spinOnCall},
                                                                 {"work", work},
                                                                 {"shootdown", shootDown},
                                                                 {"blink", blink},
                                                                 {"storm", askWithoutEnd},
                                                                 {"ask", askAndCount},
                                                                 {"heir", leaveAThread},
                                                                 {"chain", forkWithoutEnd},
                                                                 {"churn", churn},
                                                                 {"deaf", subscribeDeafly}};
    return argc < 2 ? 2 : loads.at(argv[1])({argv + 2, argv + argc});
}
