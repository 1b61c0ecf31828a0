// Processes and threads, read from /proc. Any of them can vanish between two reads.
#pragma once

#include "system/kernel.h"

#include <optional>

namespace coreshield {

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
/// Whether /proc is mounted so that users see only their own processes.
bool procHidesOtherUsers();
} // namespace coreshield
