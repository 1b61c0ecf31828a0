// guest-routes ROUTE SECONDS: tries one way onto CPU 3, and prints what came of it: "stopped",
// "evicted MILLISECONDS", or "open" if it is still there after SECONDS.
#include "system/cgroups.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <elf.h>
#include <fmt/format.h>
#include <linux/io_uring.h>
#include <map>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace coreshield;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

constexpr Cpu core = 3;
constexpr std::uint64_t coreBit = 1U << core;

/// Each returns the process whose threads are to be watched, or 0 for this one.
using Route = Pid (*)();

void ask(const void* mask) {
    syscall(SYS_sched_setaffinity, 0, sizeof(coreBit), mask);
}

std::uint64_t* lowPageWithMask() {
#ifdef __x86_64__
    constexpr int low = MAP_32BIT;
#else
    constexpr int low = 0;
#endif
    auto* page = static_cast<std::uint64_t*>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | low, -1, 0));
    *page = coreBit;
    return page;
}

template <std::uint64_t Mask>
Pid askFor() {
    std::uint64_t mask = Mask;
    ask(&mask);
    return 0;
}

Pid askFromReadOnlyMemory() {
    std::uint64_t* page = lowPageWithMask();
    mprotect(page, 4096, PROT_READ);
    ask(page);
    return 0;
}

Pid askWhileRewriting() {
    std::atomic<std::uint64_t> mask = coreBit;
    const std::jthread writer([&mask](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            mask = coreBit;
            std::this_thread::yield();
        }
    });
    for (int round = 0; round < 300 && kernel().affinityOf(0) != CpuSet{core}; ++round) {
        ask(&mask);
    }
    return 0;
}

#ifdef __x86_64__
Pid askAs32Bit() {
    long result = 241; // sched_setaffinity on i386.
    asm volatile("int $0x80"
                 : "+a"(result)
                 : "b"(0), "c"(4), "d"(lowPageWithMask())
                 : "memory", "r8", "r9", "r10", "r11");
    return 0;
}
#else
/// Only a 32-bit process can make such a call here, so this starts the smallest one.
Pid askAs32Bit() {
    constexpr Elf32_Addr base = 0x10000;
    struct Program {
        Elf32_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                          ET_EXEC,
                          EM_ARM,
                          EV_CURRENT,
                          base + sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr),
                          sizeof(Elf32_Ehdr),
                          0,
                          EF_ARM_EABI_VER5,
                          sizeof(Elf32_Ehdr),
                          sizeof(Elf32_Phdr),
                          1};
        Elf32_Phdr segment{PT_LOAD,         0,           base, base, sizeof(Program),
                           sizeof(Program), PF_R | PF_X, 4096};
        std::array<std::uint32_t, 8> code{
            0xe3a00000, 0xe3a01004, 0xe28f200c, // The arguments: 0, 4, and the last word's address.
            0xe3a070f1, 0xef000000,             // sched_setaffinity
            0xe3a0701d, 0xef000000,             // pause
            coreBit};
    } const program;
    const int file = memfd_create("32-bit", 0);
    const pid_t child = write(file, &program, sizeof(program)) > 0 ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(execl(procFile(static_cast<Pid>(getpid()), fmt::format("fd/{}", file)).c_str(),
                    "32-bit", nullptr));
    }
    while (!readValue(procFile(static_cast<Pid>(child), "syscall")).starts_with("29 ")) {
        if (waitpid(child, nullptr, WNOHANG) != 0) {
            throw Error(ErrorKind::Unsupported, "This machine runs no 32-bit program.");
        }
        std::this_thread::sleep_for(2ms);
    }
    return static_cast<Pid>(child);
}
#endif

Pid askForAnother() {
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(pause());
    }
    kernel().setAffinity(static_cast<Pid>(child), {core});
    return static_cast<Pid>(child);
}

template <unsigned Flags>
Pid startPoller() {
    io_uring_params parameters{.flags = IORING_SETUP_SQPOLL | Flags, .sq_thread_cpu = core};
    if (syscall(SYS_io_uring_setup, 1, &parameters) < 0 && errno != EINVAL) {
        throw Error::system("Cannot use io_uring");
    }
    return 0;
}

Pid enterNewCpuset() {
    const Path folder = cgroupFolder("/route");
    std::filesystem::create_directory(folder);
    if (usesCgroupV1()) {
        kernel().write(folder / "cpuset.mems", "0");
    }
    // The kernel may refuse the CPU, or ignore it.
    if (attempt([&] { kernel().write(folder / "cpuset.cpus", "3"); }).ok()) {
        kernel().write(folder / "cgroup.procs", "0");
    }
    return 0;
}

bool canRunThere(Pid pid) {
    return std::ranges::any_of(threadsOf(pid), [](ThreadId thread) {
        return kernel().affinityOf(thread.tid).value_or(CpuSet{}).contains(core);
    });
}

std::string watch(Pid pid, std::chrono::seconds patience) {
    const auto start = Clock::now();
    // An io_uring thread takes its mask when it first runs.
    while (!canRunThere(pid)) {
        if (Clock::now() - start > 300ms) {
            return "stopped";
        }
        std::this_thread::sleep_for(2ms);
    }
    while (canRunThere(pid)) {
        if (Clock::now() - start > patience) {
            return "open";
        }
        std::this_thread::sleep_for(10ms);
    }
    return fmt::format("evicted {}", (Clock::now() - start) / 1ms);
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, Route> routes{
        {"only", askFor<coreBit>},        {"mixed", askFor < coreBit | 2 > },
        {"all", askFor<~0ULL>},           {"read-only", askFromReadOnlyMemory},
        {"rewritten", askWhileRewriting}, {"32-bit", askAs32Bit},
        {"other", askForAnother},         {"sq-aff", startPoller<IORING_SETUP_SQ_AFF>},
        {"sqpoll", startPoller<0>},       {"cgroup", enterNewCpuset}};
    const auto outcome = attempt([&] {
        const std::vector<std::string> arguments(argv, argv + argc);
        if (arguments.at(1) == "sqpoll") {
            askFor<~0ULL>(); // On 6.12 its thread keeps within the mask last asked for.
        } else {
            kernel().setAffinity(0, {0, 1});
        }
        const Pid watched = routes.at(arguments.at(1))();
        return watch(watched != 0 ? watched : static_cast<Pid>(getpid()),
                     std::chrono::seconds(std::stoi(arguments.at(2))));
    });
    return std::puts(!outcome.ok() ? outcome.error()->what() : outcome.value().c_str()) < 0 ||
                   !outcome.ok()
               ? 1
               : 0;
}
