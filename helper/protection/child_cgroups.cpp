#include "helper/protection/child_cgroups.h"

#include "base/text.h"

#include <fmt/format.h>
#include <thread>

namespace coreshield {
namespace {

/// Where systemd runs ExecReload= and ExecStop= of a delegated service. Beside a threaded cgroup,
/// only a threaded one can take a process.
std::string controlGroupIn(const std::string& home) {
    return Path(home) / ".control";
}

void moveTask(Pid id, const Path& file) {
    try {
        kernel().write(file, std::to_string(id));
    } catch (const Error& error) {
        if (error.systemCode() != ESRCH) {
            throw;
        }
    }
}

void makeThreaded(const std::string& cgroup) {
    makeCgroup(cgroup);
    if (usesCgroupV1()) {
        inheritCpuset(cgroup);
    } else if (failureOf(attempt(
                   [&] { kernel().write(cgroupFolder(cgroup) / "cgroup.type", "threaded"); }))) {
        throw Error(ErrorKind::Unsupported,
                    "It cannot be set apart from the other programs in {}, which has "
                    "busy cgroups of its own. Admit its whole unit or container instead.",
                    printable(parentOf(cgroup)));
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
    // Each cgroup's pressure is averaged every two seconds, by a kworker on a CPU that it uses.
    for (const Path& folder : {cgroupFolder(parentOf(cgroup)), cgroupFolder(cgroup)}) {
        if (exists(folder / "cgroup.pressure")) {
            kernel().write(folder / "cgroup.pressure", "0");
        }
    }
    if (home.ends_with(".service") && isDelegated(home)) {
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
    if (attempt(empty).ok()) {
        return;
    }
    // They may fork faster than they can be moved. Each thaws as it leaves.
    const auto freeze = [&](const char* state) {
        (void)attempt([&] { kernel().write(cgroupFolder(cgroup) / "cgroup.freeze", state); });
    };
    freeze("1");
    const auto outcome = attempt([&] { retryWhileBusy(empty); });
    freeze("0");
    outcome.value();
}

void removeSharedHolder(const std::string& holder) {
    if (!childrenOf(holder).empty()) {
        return;
    }
    retryWhileBusy([&] { removeCgroup(holder); });
    if (const std::string control = controlGroupIn(parentOf(holder)); takesSingleThreads(control)) {
        kernel().removeCgroup(cgroupFolder(control)); // systemd makes it again when it needs it.
    }
    // A user's manager may have given up on removing an ended scope, as the holder was root's. This
    // fails if the scope is in use.
    if (const std::string home = parentOf(holder);
        home.ends_with(".scope") && home.find("/user@") != std::string::npos) {
        kernel().removeCgroup(cgroupFolder(home));
    }
}

void inheritCpuset(const std::string& cgroup) {
    if (!usesCgroupV1()) {
        return;
    }
    for (const char* file : {"cpuset.mems", "cpuset.cpus"}) {
        if (const std::string wanted = readValue(cgroupFolder(parentOf(cgroup)) / file);
            readValue(cgroupFolder(cgroup) / file) != wanted) {
            kernel().write(cgroupFolder(cgroup) / file, wanted);
        }
    }
}

void makeCgroup(const std::string& cgroup) {
    if (!kernel().makeCgroup(cgroupFolder(cgroup))) {
        throw Error::system("Cannot make a cgroup in " + printable(parentOf(cgroup)));
    }
}

void removeCgroup(const std::string& cgroup) {
    auto tree = cgroupsFrom(cgroup);
    std::ranges::reverse(tree);
    for (const std::string& each : tree) {
        if (!kernel().removeCgroup(cgroupFolder(each))) {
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

void retryWhileBusy(const std::function<void()>& step) {
    for (int round = 0; round < 45; ++round) {
        if (attempt(step).ok()) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(round));
    }
    step();
}

} // namespace coreshield
