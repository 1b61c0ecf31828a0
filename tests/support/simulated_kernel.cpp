#include "tests/support/simulated_kernel.h"

#include "base/error.h"
#include "base/text.h"
#include "system/cgroups.h"

#include <algorithm>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <fstream>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>

namespace coreshield {
namespace {

constexpr const char* realTimeLimit = "proc/sys/kernel/sched_rt_runtime_us";
constexpr std::array settings{std::pair(realTimeLimit, "950000"),
                              std::pair("proc/irq/9/smp_affinity_list", "0-3"),
                              std::pair("proc/irq/10/smp_affinity_list", "3"),
                              std::pair("proc/sys/kernel/watchdog_cpumask", "0-3")};

CpuSet allCpus() {
    return {0, 1, 2, 3};
}

void giveUpRoot() {
    constexpr Uid nobody = 65534;
    if (geteuid() == 0 &&
        (setgroups(0, nullptr) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0)) {
        throw Error::system("Cannot give up root");
    }
    prctl(PR_SET_DUMPABLE, 1); // The leak sanitizer needs it.
}

std::string cgroupIn(const Path& folder) {
    const std::string path = folder.native().substr(cgroupFolder("").native().size());
    return path.empty() ? "/" : path;
}

} // namespace

SimulatedKernel::SimulatedKernel() {
    giveUpRoot();
    umask(022);
    std::string folder = "/var/tmp/core-shield-XXXXXX"; // Slices need extended attributes.
    if (mkdtemp(folder.data()) == nullptr) {
        throw Error::system("Cannot make " + folder);
    }
    root = folder;
    replaceKernel(*this);
    put("sys/devices/system/cpu/online", "0-3");
    put("sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory");
    put("sys/fs/cgroup/cpuset.cpus.isolated", "");
    for (const auto& [file, value] : settings) {
        put(file, value);
    }
    add(1, {"init", "/init.scope", 0});
    add(static_cast<Pid>(getpid()), {"test", "/init.scope"});
}

SimulatedKernel::~SimulatedKernel() {
    std::error_code ignored;
    remove_all(root, ignored);
}

Pid SimulatedKernel::start(const Task& task) {
    ChildProcess child("Cannot fork", SIGKILL, [] {
        closefrom(0);
        pause();
    });
    const Pid pid = child.pid();
    children_.emplace(pid, std::move(child));
    add(pid, task);
    return pid;
}

void SimulatedKernel::add(Pid pid, const Task& task) {
    const std::scoped_lock lock(mutex_);
    tasks_[pid] = task;
    for (std::string path = task.cgroup; path != "/"; path = parentOf(path)) {
        cgroups_[path];
    }
    publish();
    create_symlink(Path(program(task.name)), procFile(pid, "exe"));
}

void SimulatedKernel::end(Pid pid) {
    const std::scoped_lock lock(mutex_);
    tasks_.erase(pid);
    publish();
    remove_all(procFile(pid, ""));
    children_.erase(pid);
}

std::string SimulatedKernel::program(const std::string& name) const {
    const Path file = root / "bin" / name;
    if (!exists(file)) {
        put(file, "\177ELF");
    }
    return file;
}

void SimulatedKernel::put(const Path& file, std::string_view text) const {
    const std::scoped_lock lock(mutex_);
    create_directories((root / file).parent_path());
    const Path draft = root / "draft";
    std::ofstream(draft) << text;
    // Another thread may be reading it. A rename over it would make ext4 wait for the disk.
    renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, (root / file).c_str(),
              exists(root / file) ? RENAME_EXCHANGE : 0);
    remove(draft);
}

std::string SimulatedKernel::maskOf(Pid pid) const {
    return affinityOf(pid).value_or(CpuSet{}).toString();
}

std::string SimulatedKernel::state() const {
    const std::scoped_lock lock(mutex_);
    std::string text;
    for (const auto& [path, each] : cgroups_) {
        text += fmt::format("{} {}/{} {} {} {}\n", path, each.cpus.toString(),
                            each.exclusive.toString(), each.partition, each.hasController,
                            each.isThreaded);
    }
    for (const auto& [pid, task] : tasks_) {
        text += fmt::format("{} {} {}\n", task.name, task.cgroup, maskOf(pid));
    }
    for (const auto& [file, value] : settings) {
        text += fmt::format("{} {}\n", file, readValue(root / file));
    }
    return text;
}

void SimulatedKernel::write(const Path& file, std::string_view value) {
    beforeChange();
    const std::scoped_lock lock(mutex_);
    if (!exists(file)) {
        throw Error::system("Cannot write to " + file.native(), ENOENT);
    }
    if (file.native().starts_with(cgroupFolder("/").native())) {
        change(cgroupIn(file.parent_path()), file.filename(), std::string(trimmed(value)));
        publish();
    } else {
        put(file, value);
    }
}

void SimulatedKernel::change(const std::string& path, const std::string& file,
                             const std::string& value) {
    Cgroup& cgroup = cgroups_.at(path);
    if (file == "cpuset.cpus") {
        cgroup.cpus = CpuSet::fromKernel(value);
    } else if (file == "cpuset.cpus.exclusive") {
        cgroup.exclusive = CpuSet::fromKernel(value);
    } else if (file == "cpuset.cpus.partition") {
        cgroup.partition = value;
    } else if (file == "cgroup.type") {
        cgroup.isThreaded = true;
    } else if (file == "cgroup.subtree_control") {
        const auto children = childrenOf(path);
        const auto needsIt = [this](const auto& each) { return cgroups_.at(each).hasController; };
        if (value == "+cpuset" ? !hasCpuset(path) : std::ranges::any_of(children, needsIt)) {
            throw Error::system("Cannot change the controllers of " + path, EBUSY);
        }
        cgroup.hasController = value == "+cpuset";
        for (const auto& child : cgroup.hasController ? std::vector<std::string>{} : children) {
            cgroups_[child] = {.isThreaded = cgroups_[child].isThreaded};
        }
    } else if (const auto task = tasks_.find(toNumber<Pid>(value).value_or(0));
               task != tasks_.end()) {
        task->second.cgroup = path;
    } else {
        throw Error::system("Cannot move " + value, ESRCH);
    }
}

bool SimulatedKernel::makeCgroup(const Path& folder) {
    beforeChange();
    const std::scoped_lock lock(mutex_);
    cgroups_[cgroupIn(folder)];
    publish();
    return true;
}

bool SimulatedKernel::removeCgroup(const Path& folder) {
    beforeChange();
    const std::scoped_lock lock(mutex_);
    const std::string path = cgroupIn(folder);
    if (!childrenOf(path).empty() || !threadsIn(path).empty()) {
        errno = EBUSY;
        return false;
    }
    if (cgroups_.erase(path) > 0) { // It keeps its inode, since the kernel reuses no cgroup's ID.
        rename(folder, root / fmt::format("removed-{}", ++removals_));
        publish();
    }
    return true;
}

std::optional<CpuSet> SimulatedKernel::affinityOf(Pid tid) const {
    const std::scoped_lock lock(mutex_);
    const auto task = tasks_.find(tid);
    if (task == tasks_.end()) {
        return std::nullopt;
    }
    const CpuSet allowed = effective(task->second.cgroup);
    return allowed.intersects(task->second.asked) ? allowed & task->second.asked : allowed;
}

bool SimulatedKernel::setAffinity(Pid tid, const CpuSet& cpus) {
    beforeChange();
    const std::scoped_lock lock(mutex_);
    const auto task = tasks_.find(tid);
    if (task == tasks_.end() || !effective(task->second.cgroup).intersects(cpus)) {
        errno = task == tasks_.end() ? ESRCH : EINVAL;
        return false;
    }
    if (task->second.hasReservation && !cpus.includes(allCpus()) &&
        readValue(root / realTimeLimit) != "-1") {
        errno = EBUSY;
        return false;
    }
    task->second.asked = cpus;
    return true;
}

bool SimulatedKernel::hasCpuset(const std::string& path) const {
    return path == "/" || cgroups_.at(parentOf(path)).hasController;
}

CpuSet SimulatedKernel::claimedBy(const std::string& path) const {
    const Cgroup& cgroup = cgroups_.at(path);
    const CpuSet cpus = cgroup.exclusive.empty() ? cgroup.cpus : cgroup.exclusive;
    return cgroup.partition == "member" ? CpuSet{} : cpus;
}

/// A partition is valid if no other claims its CPUs, and each ancestor has them as exclusive.
CpuSet SimulatedKernel::heldBy(const std::string& path) const {
    const CpuSet cpus = claimedBy(path);
    const bool isValid = !cpus.empty() && std::ranges::all_of(cgroups_, [&](const auto& other) {
        const bool isAncestor = other.first != "/" && isWithin(path, other.first);
        return other.first == path || (isAncestor ? other.second.exclusive.includes(cpus)
                                                  : !claimedBy(other.first).intersects(cpus));
    });
    return isValid ? cpus : CpuSet{};
}

CpuSet SimulatedKernel::effective(const std::string& path) const {
    CpuSet cpus = allCpus();
    for (const auto& [other, cgroup] : cgroups_) {
        cpus = cpus - heldBy(other);
    }
    for (const auto& [other, cgroup] : cgroups_) { // Parents come first.
        if (const CpuSet held = heldBy(other); isWithin(path, other)) {
            cpus = cpus.intersects(cgroup.cpus) ? cpus & cgroup.cpus : cpus;
            cpus = held.empty() ? cpus : held;
        }
    }
    return cpus;
}

std::string SimulatedKernel::domainOf(std::string path) const {
    while (cgroups_.at(path).isThreaded) {
        path = parentOf(path);
    }
    return path;
}

std::map<Path, std::string> SimulatedKernel::files() const {
    std::map<Path, std::string> all;
    for (const auto& [path, cgroup] : cgroups_) {
        const Path folder = cgroupFolder(path);
        all[folder / "cgroup.type"] = cgroup.isThreaded ? "threaded" : "domain";
        all[folder / "cgroup.subtree_control"] = cgroup.hasController ? "cpuset" : "";
        all[folder / "cgroup.procs"] = all[folder / "cgroup.threads"] = "";
        if (hasCpuset(path)) {
            const bool isInvalid = cgroup.partition != "member" && heldBy(path).empty();
            all[folder / "cpuset.cpus"] = cgroup.cpus.toString();
            all[folder / "cpuset.cpus.exclusive"] = cgroup.exclusive.toString();
            all[folder / "cpuset.cpus.effective"] = effective(path).toString();
            all[folder / "cpuset.cpus.partition"] =
                cgroup.partition + (isInvalid ? " invalid" : "");
        }
    }
    for (const auto& [pid, task] : tasks_) {
        all[cgroupFolder(task.cgroup) / "cgroup.threads"] += fmt::format("{}\n", pid);
        all[cgroupFolder(domainOf(task.cgroup)) / "cgroup.procs"] += fmt::format("{}\n", pid);
        all[procFile(pid, "cgroup")] = "0::" + task.cgroup;
        all[procFile(pid, "status")] = fmt::format("Tgid:\t{0}\nUid:\t{1}\t{2}\t{2}\t{2}\n", pid,
                                                   task.uid, task.isSetuid ? 0 : task.uid);
        all[procFile(pid, fmt::format("task/{}/stat", pid))] =
            fmt::format("{} ({}) S {}", pid, task.name, fmt::join(std::array<int, 48>{}, " "));
    }
    return all;
}

void SimulatedKernel::publish() {
    auto before = std::exchange(published_, files());
    for (const auto& [file, text] : published_) {
        if (const auto old = before.extract(file); !old || old.mapped() != text) {
            put(file, text);
        }
    }
    for (const auto& [file, text] : before) {
        remove(file);
    }
}

} // namespace coreshield
