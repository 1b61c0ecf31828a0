#include "helper/protection/admission_planner.h"

#include "base/rows.h"
#include "base/text.h"
#include "helper/protection/child_cgroups.h"
#include "system/partition.h"
#include "system/units.h"
#include "system/virtual_machine.h"

#include <unistd.h>

namespace coreshield {
namespace {

constexpr std::size_t maxVmThreads = 2048; // Each is read before the caller is authorized.

/// A threaded cgroup is for some threads only, as libvirt has one for each vCPU.
std::string domainOf(std::string cgroup) {
    while (!usesCgroupV1() && takesSingleThreads(cgroup) && cgroup != "/") {
        cgroup = parentOf(cgroup);
    }
    return cgroup;
}

bool descendsFrom(Pid pid, Pid ancestor) {
    while (pid > 1 && pid != ancestor) {
        pid = TaskStat::read({pid, pid}).value_or(TaskStat{}).parent;
    }
    return pid == ancestor;
}

void requireOrdinary(const WorkloadName& subject, Pid pid) {
    const TaskStat stat = TaskStat::read({pid, pid}).value_or(TaskStat{});
    if (stat.isKernelThread() || pid == 1 || pid == static_cast<Pid>(getpid())) {
        throw Error(ErrorKind::InvalidArgument,
                    "{} is part of the system, so {} cannot be a workload.",
                    taskLabel(stat.name, {pid}), subject.label());
    }
}

void requireReachable(const Journal& journal, const Workload& workload) {
    if (printable(workload.cgroup, workload.cgroup.size()) != workload.cgroup) {
        throw Error(ErrorKind::Unsupported,
                    "The name of the cgroup of {} is not text. Start it in another.",
                    workload.subject.label());
    }
    for (std::string cgroup = workload.cgroup; cgroup != "/"; cgroup = parentOf(cgroup)) {
        const std::string type = Partition::read(cgroup).type;
        if ((type == "root" || type == "isolated") &&
            !contains(journal.holders, cgroup, &Holder::cgroup)) {
            throw Error(ErrorKind::Conflict,
                        "{} is a cpuset partition of another tool, and {} runs in it. "
                        "Undo that partition first.",
                        printable(cgroup), workload.subject.label());
        }
    }
}

/// One thread, or a process through any of its threads.
class Task {
public:
    Task(const Journal& journal, const Pidfd& process, Pid tid) {
        const auto stat = TaskStat::read({process.pid(), tid});
        const auto owner = TaskOwner::read(tid);
        const auto cgroup = cgroupOf(tid);
        if (!stat || stat->isExiting() || !owner || !cgroup || !process.isAlive()) {
            throw noSuchProcess(tid);
        }
        workload_ = {.process = process.id(), .uid = owner->uid};
        around_ = journal.workloadAt(*cgroup);
        home_ = around_ != nullptr && !around_->home.empty() ? around_->home : *cgroup;
    }

    Admission asProcess(const AdmitRequest& request) const {
        const Pid pid = workload_.process.pid;
        const std::string domain = domainOf(home_);
        const std::vector<Pid> present =
            usesCgroupV1() || domain == "/" ? std::vector<Pid>{} : processesIn(domain);
        std::vector<Pid> family{pid};
        // What it has started since it left is a part of the workload too.
        std::ranges::copy_if(present, std::back_inserter(family), [&](Pid each) {
            return request.origin && each != pid && descendsFrom(each, pid);
        });
        Admission admission = enter(request.subject, request.cpus, 0, domain,
                                    std::ranges::is_permutation(present, family));
        admission.processes = family;
        return admission;
    }

    Admission asThread(const WorkloadName& subject, const CpuSet& cpus, Pid tid) const {
        const std::string name = Path(home_).filename();
        if (subject.kind == WorkloadName::Kind::Vm && name == "emulator") {
            throw Error(ErrorKind::Conflict,
                        "libvirt is still starting the VM. Try again in a moment.");
        }
        // KVM's own helper threads may be in libvirt's cgroup for a vCPU.
        const bool isAlone = !usesCgroupV1() && takesSingleThreads(home_) &&
                             (threadsIn(home_) == std::vector{tid} ||
                              (subject.kind == WorkloadName::Kind::Vm && name.starts_with("vcpu")));
        return enter(subject, cpus, tid, home_, isAlone);
    }

private:
    Admission enter(const WorkloadName& subject, const CpuSet& cpus, Pid tid,
                    const std::string& home, bool isAlone) const {
        Admission admission{.workload = workload_};
        Workload& workload = admission.workload;
        workload.subject = subject;
        workload.tid = tid;
        workload.cpus = cpus;
        workload.home = isAlone ? "" : home;
        workload.cgroup =
            isAlone ? home : childCgroupFor(home, tid != 0 ? tid : workload.process.pid);
        if (around_ == nullptr) {
            return admission;
        }
        const bool isSame = around_->process == workload.process && around_->tid == tid;
        if (!isSame && around_->cpus.includes(cpus) && (tid != 0 || around_->tid == 0)) {
            admission.way = Admission::Way::Pinned;
        } else if (isSame || around_->cgroup == workload.cgroup) {
            admission.way = Admission::Way::Regranted;
            workload.cgroup = around_->cgroup;
        }
        return admission;
    }

    Workload workload_;
    const Workload* around_ = nullptr;
    std::string home_;
};

/// Those that a thread of another process has to itself.
CpuSet takenFrom(const Journal& journal, Pid pid) {
    return cpusOf(journal.workloads, [&](const Workload& each) {
        // One that has just ended is in the journal for a moment longer.
        return each.tid != 0 && each.process.pid != pid && each.cpus.size() == 1 &&
               Pidfd::reopen(each.process);
    });
}

std::vector<Admission> vcpusOf(const Journal& journal, const Pidfd& process, const CpuSet& cpus) {
    if (threadsOf(process.pid()).size() > maxVmThreads) {
        throw Error(ErrorKind::LimitExceeded,
                    "Process {} has over {} threads. Admit each vCPU's by its ID.", process.pid(),
                    maxVmThreads);
    }
    VirtualMachine vm = VirtualMachine::of(process.pid());
    CpuSet taken = takenFrom(journal, vm.pid) & cpus;
    for (Vcpu& vcpu : vm.vcpus) { // Protection may have pushed it off the CPU that it is pinned to.
        vcpu.cpus =
            cpus.includes(vcpu.cpus) ? vcpu.cpus : journal.affinities.ownMask(vcpu.tid, vcpu.cpus);
        taken = vcpu.cpus.size() == 1 ? taken - vcpu.cpus : taken;
    }
    const Topology topology = Topology::read();
    vm.placeOn(cpus, topology); // It throws if they are too few in any case.
    const auto places = attempt([&] { return vm.placeOn(cpus - taken, topology); });
    if (!places.ok()) {
        throw Error(ErrorKind::Conflict,
                    "Another process's threads have {} to themselves, which leaves too "
                    "few for the vCPUs of process {}. Choose more CPUs.",
                    taken.label(), vm.pid);
    }
    std::vector<Admission> admissions;
    for (const auto& [tid, cpu] : places.value()) {
        admissions.push_back(
            Task(journal, process, tid).asThread({WorkloadName::Kind::Vm, vm.name}, {cpu}, tid));
    }
    return admissions;
}

Admission wholeOf(const Journal& journal, const AdmitRequest& request) {
    const auto path = findRunning(request.subject, request.user);
    Admission admission{.processes = path ? processesOfUnit(*path) : std::vector<Pid>{}};
    if (!path || admission.processes.empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    "No process runs in {}. Check its name and start it, or use "
                    "\"core-shieldctl rules admit\" to admit it whenever it starts.",
                    request.subject.label());
    }
    const Pid first = admission.processes.front();
    Workload& workload = admission.workload;
    workload = {.subject = request.subject.kind == WorkloadName::Kind::Container
                               ? tenantOf(*path).value_or(request.subject)
                               : request.subject,
                .uid = TaskOwner::read(first).value_or(TaskOwner{}).uid,
                .cpus = request.cpus,
                .cgroup = *path};
    if (usesCgroupV1()) { // There, a unit has no cpuset of its own.
        const std::string cgroup = cgroupOf(first).value_or("/");
        const Workload* around = journal.workloadAt(cgroup);
        workload.home = around != nullptr ? around->home : cgroup;
        workload.cgroup = around != nullptr && around->subject == workload.subject
                              ? around->cgroup
                              : childCgroupFor(workload.home, first);
    }
    if (contains(journal.workloads, workload.cgroup, &Workload::cgroup)) {
        admission.way = Admission::Way::Regranted;
    }
    return admission;
}

std::vector<Admission> admissionsOf(const Journal& journal, const AdmitRequest& request) {
    if (!request.process) {
        return {wholeOf(journal, request)};
    }
    const Pidfd& process = *request.process;
    requireOrdinary(request.subject, process.pid());
    if (request.subject.kind == WorkloadName::Kind::Vm) {
        return vcpusOf(journal, process, request.cpus);
    }
    if (request.subject.kind == WorkloadName::Kind::Thread) {
        const Pid tid = request.subject.number().value_or(0);
        return {Task(journal, process, tid).asThread(request.subject, request.cpus, tid)};
    }
    return {Task(journal, process, liveThreadOf(process.pid()).value_or(process.pid()))
                .asProcess(request)};
}

} // namespace

std::vector<Admission> planAdmissions(const Journal& journal, const AdmitRequest& request) {
    std::vector<Admission> admissions = admissionsOf(journal, request);
    for (const Admission& admission : admissions) {
        for (const Pid pid : admission.processes) {
            requireOrdinary(request.subject, pid);
        }
        requireReachable(journal, admission.workload);
    }
    return admissions;
}

} // namespace coreshield
