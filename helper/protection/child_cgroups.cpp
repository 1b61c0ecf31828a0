#include "helper/protection/child_cgroups.h"

#include "common/text.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace coreshield {
namespace {

/// Where systemd runs ExecReload= and ExecStop= of a delegated service. Beside a threaded cgroup,
/// only a threaded one can take a process.
std::string controlGroupIn(const std::string& home) {
    return Path(home) / ".control";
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

void makeThreaded(const std::string& cgroup) {
    if (mkdir(cgroupFolder(cgroup).c_str(), 0755) != 0 && errno != EEXIST) {
        throw Error::system("Cannot make a cgroup in " + printable(parentOf(cgroup)));
    }
    if (usesCgroupV1()) {
        inheritCpuset(cgroup);
    } else if (failureOf(attempt(
                   [&] { writeValue(cgroupFolder(cgroup) / "cgroup.type", "threaded"); }))) {
        throw Error(
            ErrorKind::Unsupported,
            fmt::format("It cannot be set apart from the other programs in {}, which has "
                        "busy cgroups of its own. Admit its whole unit or container instead.",
                        printable(parentOf(cgroup))));
    }
}

} // namespace

std::string childCgroupFor(const std::string& home, Pid id) {
    std::string cgroup = Path(home) / sharedHolderName / fmt::format("workload-{}", id);
    while (cgroupId(cgroup) != 0) {
        cgroup += '+';
    }
    return cgroup;
}

void makeChildCgroup(const std::string& cgroup) {
    const std::string home = parentOf(parentOf(cgroup));
    makeThreaded(parentOf(cgroup));
    makeThreaded(cgroup);
    if (home.ends_with(".service") && isDelegated(cgroupFolder(home))) {
        makeThreaded(controlGroupIn(home));
    }
}

void dissolveChildCgroup(const std::string& cgroup) {
    const auto empty = [&] {
        for (const Pid tid : threadsIn(cgroup)) {
            moveThread(tid, parentOf(parentOf(cgroup)));
        }
        removeCgroup(cgroup);
    };
    if (attempt(empty).error() == nullptr) {
        return;
    }
    // They may fork faster than they can be moved. Each thaws as it leaves.
    const auto freeze = [&](const char* state) {
        (void)attempt([&] { writeValue(cgroupFolder(cgroup) / "cgroup.freeze", state); });
    };
    freeze("1");
    const auto outcome = attempt([&] { insist(empty); });
    freeze("0");
    outcome.value();
}

void removeSharedHolder(const std::string& holder) {
    if (!childrenOf(holder).empty()) {
        return;
    }
    insist([&] { removeCgroup(holder); });
    if (const std::string control = controlGroupIn(parentOf(holder)); takesSingleThreads(control)) {
        rmdir(cgroupFolder(control).c_str()); // systemd makes it again when it needs it.
    }
    // A user's manager may have given up on removing an ended scope, as the holder was root's. This
    // fails if the scope is in use.
    if (const std::string home = parentOf(holder);
        home.ends_with(".scope") && home.find("/user@") != std::string::npos) {
        rmdir(cgroupFolder(home).c_str());
    }
}

void inheritCpuset(const std::string& cgroup) {
    if (!usesCgroupV1()) {
        return;
    }
    for (const char* file : {"cpuset.mems", "cpuset.cpus"}) {
        if (const std::string wanted = readValue(cgroupFolder(parentOf(cgroup)) / file);
            readValue(cgroupFolder(cgroup) / file) != wanted) {
            writeValue(cgroupFolder(cgroup) / file, wanted);
        }
    }
}

void removeCgroup(const std::string& cgroup) {
    auto tree = cgroupsFrom(cgroup);
    std::ranges::reverse(tree);
    for (const std::string& each : tree) {
        if (rmdir(cgroupFolder(each).c_str()) != 0 && errno != ENOENT) {
            throw Error::system("Cannot remove the cgroup " + printable(each));
        }
    }
}

void moveProcess(Pid pid, const std::string& cgroup) {
    moveTask(pid, cgroupFolder(cgroup) / "cgroup.procs");
}

void moveThread(Pid tid, const std::string& cgroup) {
    moveTask(tid, cgroupFolder(cgroup) / (usesCgroupV1() ? "tasks" : "cgroup.threads"));
}

void insist(const std::function<void()>& step) {
    for (int round = 0; round < 45; ++round) {
        if (attempt(step).error() == nullptr) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(round));
    }
    step();
}

} // namespace coreshield
