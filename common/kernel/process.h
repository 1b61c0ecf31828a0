// Processes and threads, read from /proc. Any of them can vanish between two reads.
#pragma once

#include "common/cpu_set.h"
#include "common/error.h"
#include "common/files.h"

#include <optional>

namespace coreshield {

using Pid = std::uint32_t;
using Uid = std::uint32_t;

struct ThreadId {
    Pid pid = 0;
    Pid tid = 0;
};

struct TaskStat {
    static std::optional<TaskStat> parse(std::string_view text);
    static std::optional<TaskStat> read(ThreadId thread);
    /// With the CPU time of all its threads.
    static std::optional<TaskStat> readProcess(Pid pid);

    bool isKernelThread() const { return (flags & 0x00200000U) != 0; }   // PF_KTHREAD
    bool hasFixedAffinity() const { return (flags & 0x04000000U) != 0; } // PF_NO_SETAFFINITY
    bool isIoWorker() const { return (flags & 0x00000010U) != 0; }       // PF_IO_WORKER
    bool isExiting() const { return (flags & 0x00000004U) != 0; }        // PF_EXITING; zombies too.

    std::string name; // Already printable().
    char state = '?';
    Pid parent = 0;
    int priority = 0; // Lower runs first; real-time ones are negative.
    std::uint32_t flags = 0;
    std::uint64_t startTicks = 0; // With the ID, this tells a task from a later one.
    Cpu lastCpu = 0;
    std::uint64_t cpuTicks = 0; // Its own, in user and kernel mode.
    std::uint32_t threads = 0;
};

struct TaskOwner {
    static std::optional<TaskOwner> parse(std::string_view status);
    static std::optional<TaskOwner> read(Pid tid);

    Pid pid = 0;
    Uid uid = 0;
    bool mixedUids = false; // Set-user-ID: the real, effective and saved IDs differ.
};

Error noSuchProcess(Pid pid);
/// The name of a running process. Throws if `pid` is none, or only a thread.
std::string requireProcess(Pid pid);
std::vector<ThreadId> threadsOf(Pid pid);
std::vector<Pid> allProcesses();
std::vector<ThreadId> allThreads();
/// The first process that goes by `name`, and runs as root.
std::optional<Pid> processNamed(std::string_view name);
/// "jackd (PID 700)", or for a TID other than 0 "audio (thread 704 of PID 700)".
std::string taskLabel(std::string_view name, ThreadId task);
/// Whether /proc is mounted so that users see only their own processes.
bool procHidesOtherUsers();
/// The account's name, or the number if it has none.
std::string userName(Uid uid);
/// The account with this name, or else the number that `name` spells.
std::optional<Uid> findUser(const std::string& name);

} // namespace coreshield
