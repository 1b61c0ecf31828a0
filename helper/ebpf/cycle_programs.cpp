#include "helper/ebpf/cycle_programs.h"

#include "helper/ebpf/ring.h"
#include "system/machine.h"

#include <atomic>
#include <cycles.skel.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Null if the kernel refuses.
Link attachToCounter(const bpf_program* program, perf_sw_ids counter, Cpu cpu) {
    perf_event_attr event{.type = PERF_TYPE_SOFTWARE, .size = sizeof(event), .config = counter};
    event.sample_period = 1;
    const auto fd = static_cast<int>(
        syscall(SYS_perf_event_open, &event, -1, static_cast<int>(cpu), -1, PERF_FLAG_FD_CLOEXEC));
    Link link(fd >= 0 ? bpf_program__attach_perf_event(program, fd) : nullptr);
    if (fd >= 0 && !link) { // Otherwise the link owns it.
        close(fd);
    }
    return link;
}

template <class Record>
std::unique_ptr<Ring<Record>> ringOf(const bpf_map* map) {
    return std::make_unique<Ring<Record>>(bpf_map__fd(map),
                                          bpf_map__max_entries(map) / sizeof(Record));
}

} // namespace

struct CyclePrograms::Objects {
    Owned<cycles_bpf, cycles_bpf__destroy> skeleton{checked(cycles_bpf__open())};
    std::unique_ptr<Ring<cs_cycle_event>> events;
    std::unique_ptr<Ring<cs_stack>> stacks;
    std::map<Cpu, std::array<Link, 3>> faultHooks; // They stay: closing one interrupts its CPU.
    CpuSet withoutFaults;
    std::uint64_t lostEvents = 0;
};

CyclePrograms::CyclePrograms(MonitorPrograms::SharedMaps maps)
    : objects_(std::make_unique<Objects>()) {
    const auto& skeleton = objects_->skeleton;
    setIdentity(*skeleton->rodata);
    check(bpf_map__reuse_fd(skeleton->maps.cpus, maps.cpus));
    check(bpf_map__reuse_fd(skeleton->maps.rings, maps.rings));
    check(bpf_map__reuse_fd(skeleton->maps.members, maps.members));
    bpf_map__set_max_entries(skeleton->maps.notes, bpf_map__max_entries(skeleton->maps.cpus));
    chooseHooks(*skeleton->obj, false);
    check(cycles_bpf__load(skeleton.get()));
    check(cycles_bpf__attach(skeleton.get()));
    objects_->events = ringOf<cs_cycle_event>(skeleton->maps.events);
}

CyclePrograms::~CyclePrograms() = default;

bool CyclePrograms::configure(const CpuSet& cpus, bool takesStacks) {
    const auto& skeleton = *objects_->skeleton;
    bool hasInterrupted = false;
    for (const Cpu cpu : cpus.list()) {
        if (auto& hooks = objects_->faultHooks[cpu]; !hooks.back()) {
            hooks = {attachToCounter(skeleton.progs.on_fault_handled, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                     cpu),
                     attachToCounter(skeleton.progs.on_fault_handled, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
                                     cpu),
                     attachToCounter(skeleton.progs.on_fault, PERF_COUNT_SW_PAGE_FAULTS, cpu)};
            hasInterrupted = hasInterrupted || hooks.back();
        }
    }
    objects_->withoutFaults = {};
    for (const Cpu cpu : cpus.list()) {
        if (!objects_->faultHooks.at(cpu).back()) {
            objects_->withoutFaults.insert(cpu);
        }
    }
    if (takesStacks && !objects_->stacks) { // Mapped, it counts as the helper's memory.
        objects_->stacks = ringOf<cs_stack>(skeleton.maps.stacks);
    }
    std::atomic_ref(skeleton.bss->takes_stacks).store(takesStacks ? 1 : 0);
    std::atomic_ref(skeleton.bss->followed).store(cpus.empty() ? 0 : 1);
    return hasInterrupted;
}

CyclePrograms::Batch CyclePrograms::take() {
    Batch batch{objects_->events->take(),
                objects_->stacks ? objects_->stacks->take() : std::vector<cs_stack>{}};
    const std::uint64_t lost = std::atomic_ref(objects_->skeleton->bss->lost_events).load();
    batch.lostEvents = lost - std::exchange(objects_->lostEvents, lost);
    return batch;
}

const CpuSet& CyclePrograms::withoutFaults() const {
    return objects_->withoutFaults;
}

} // namespace coreshield
