#include "helper/protection/cgroup_moves.h"

#include "common/text.h"

#include <algorithm>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace coreshield {
namespace {

/// A cgroup stays busy for a moment after its last task has begun to exit.
void insist(const auto& step) {
    for (int round = 0; round < 45; ++round) { // About a second in all.
        if (attempt(step).error() == nullptr) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(round));
    }
    step();
}

void moveTask(Pid id, const Path& file) {
    try {
        writeValue(file, std::to_string(id));
    } catch (const Error& error) {
        if (error.systemCode() != ESRCH) {
            throw;
        }
    }
}

} // namespace

void makeCgroup(const std::string& cgroup, Holds holds) {
    if (mkdir(cgroupFolder(cgroup).c_str(), 0755) != 0) {
        throw Error::system("Cannot make a cgroup");
    }
    if (usesCgroupV1()) { // There, a new cpuset has no CPU and no memory.
        for (const char* file : {"cpuset.mems", "cpuset.cpus"}) {
            writeValue(cgroupFolder(cgroup) / file,
                       readValue(cgroupFolder(cgroup).parent_path() / file));
        }
    } else if (holds == Holds::Threads) {
        makeThreaded(cgroup);
    }
}

void makeThreaded(const std::string& cgroup) {
    // systemd's scopes, and the controllers that it turned on for them, go a moment after emptying.
    insist([&] { writeValue(cgroupFolder(cgroup) / "cgroup.type", "threaded"); });
}

void removeCgroup(const std::string& cgroup) {
    auto tree = cgroupsFrom(cgroup);
    std::ranges::reverse(tree);
    for (const std::string& each : tree) {
        insist([&] {
            if (rmdir(cgroupFolder(each).c_str()) != 0 && errno != ENOENT) {
                throw Error::system("Cannot remove the cgroup " + printable(each));
            }
        });
    }
}

void moveProcess(Pid pid, const std::string& cgroup) {
    moveTask(pid, cgroupFolder(cgroup) / "cgroup.procs");
}

void moveThread(Pid tid, const std::string& cgroup) {
    moveTask(tid, cgroupFolder(cgroup) / (usesCgroupV1() ? "tasks" : "cgroup.threads"));
}

void moveAll(const std::string& source, const std::string& destination) {
    const bool singly = takesSingleThreads(source) && takesSingleThreads(destination);
    for (int round = 0; round < 10 && !threadsIn(source).empty(); ++round) { // They may fork.
        for (const Pid id : singly ? threadsIn(source) : processesIn(source)) {
            (singly ? moveThread : moveProcess)(id, destination);
        }
    }
}

} // namespace coreshield
