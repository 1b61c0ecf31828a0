#include "tools/lab/loads.h"

#include "base/clock.h"
#include "base/translation.h"
#include "system/kernel.h"
#include "tools/lab/spin.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield::lab {
namespace {

// These run after a fork in a program that has threads, so they make system calls and no more.

constexpr std::size_t pageBytes = 4096;
constexpr std::size_t memoryBytes = std::size_t{64} << 20;

void writeBlock() {
    static constexpr std::array<char, pageBytes> block{1};
    if (pwrite(STDIN_FILENO, block.data(), block.size(), 0) < 0 || fdatasync(STDIN_FILENO) != 0) {
        _exit(1);
    }
}

void touchMemory() {
    void* memory =
        mmap(nullptr, memoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        _exit(1);
    }
    for (std::size_t offset = 0; offset < memoryBytes; offset += pageBytes) {
        static_cast<volatile char*>(memory)[offset] = 1;
    }
    munmap(memory, memoryBytes);
}

void intrude(const CpuSet& cpus) {
    kernel().setAffinity(0, cpus);
    for (int round = 0; round < 100; ++round) {
        spinBriefly();
    }
    const timespec rest{.tv_nsec = 200'000'000};
    nanosleep(&rest, nullptr);
}

[[noreturn]] void work(Load::Kind kind, const CpuSet& cpus, int file) {
    constexpr std::array names{"lab-spinner", "lab-cpu", "lab-io", "lab-memory", "lab-intruder"};
    prctl(PR_SET_NAME, names[static_cast<std::size_t>(kind)]);
    for (const int signal : {SIGINT, SIGHUP}) { // The parent ends the lab in good order.
        (void)std::signal(signal, SIG_IGN);
    }
    (void)std::signal(SIGTERM, SIG_DFL);
    if (file >= 0) {
        dup2(file, STDIN_FILENO);
    } else {
        close(STDIN_FILENO);
    }
    closefrom(STDOUT_FILENO); // A copy of the bus connection would keep the parent's lease alive.
    while (true) {
        if (kind == Load::Kind::Io) {
            writeBlock();
        } else if (kind == Load::Kind::Memory) {
            touchMemory();
        } else if (kind == Load::Kind::Intruder) {
            intrude(cpus);
        }
        spinBriefly();
    }
}

/// It never has a name, so nothing can be left behind. /var/tmp is the likeliest to be on a disk.
FileDescriptor scratchFile() {
    for (const char* folder : {"/var/tmp", "/tmp", "/dev/shm"}) {
        if (FileDescriptor file{open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)}) {
            return file;
        }
    }
    throw Error::system(
        translate("lab", "The lab cannot make a scratch file in /var/tmp, /tmp or /dev/shm"));
}

ChildProcess spawn(Load::Kind kind, const CpuSet& cpus) {
    const FileDescriptor file = kind == Load::Kind::Io ? scratchFile() : FileDescriptor();
    return {translate("lab", "The lab cannot start a process"), SIGKILL,
            [&] { work(kind, cpus, file.get()); }};
}

} // namespace

Load::Load(Kind kind, Cpu cpu) : child_(spawn(kind, {cpu})) {
    if (const CpuSet cpus{cpu}; !kernel().setAffinity(pid(), cpus)) {
        throw Error(
            ErrorKind::Conflict,
            filled(translate("lab",
                             "Your programs may not run on %1. Choose another CPU for the lab."),
                   cpus.label()));
    }
}

bool Load::isRunning() const {
    siginfo_t news{}; // Not reaped here, so that the PID stays this object's to signal.
    return waitid(P_PID, pid(), &news, WEXITED | WNOHANG | WNOWAIT) == 0 && news.si_pid == 0;
}

std::uint64_t Load::cpuTimeNs() const {
    clockid_t clock{};
    return clock_getcpuclockid(static_cast<pid_t>(pid()), &clock) == 0 ? nanosecondsOn(clock) : 0;
}

std::vector<Load> startRivals(Cpu cpu) {
    using Kind = Load::Kind;
    std::vector<Load> rivals;
    for (const Kind kind : {Kind::Compute, Kind::Compute, Kind::Compute, Kind::Compute,
                            Kind::Compute, Kind::Io, Kind::Io, Kind::Memory, Kind::Intruder}) {
        rivals.emplace_back(kind, cpu);
    }
    return rivals;
}

} // namespace coreshield::lab
