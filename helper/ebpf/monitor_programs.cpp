#include "helper/ebpf/monitor_programs.h"

#include "base/mapping.h"
#include "base/rows.h"
#include "base/text.h"
#include "helper/ebpf/entry_store.h"
#include "helper/ebpf/interrupt_names.h"
#include "helper/ebpf/loading.h"
#include "system/hypervisor.h"
#include "system/machine.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <monitor.skel.h>

namespace coreshield {
namespace {

using Skeleton = Owned<monitor_bpf, monitor_bpf__destroy>;

/// Those of bpf/monitor_hyperv.h.
std::vector<bpf_program*> hypercallPrograms(const bpf_object& object) {
    std::vector<bpf_program*> programs;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, &object) {
        if (std::string_view(bpf_program__name(program)).starts_with("hypercall_")) {
            programs.push_back(program);
        }
    }
    return programs;
}

Skeleton load(std::uint32_t cpuCount, bool withFentry) {
    Skeleton skeleton(checked(monitor_bpf__open()));
    setIdentity(*skeleton->rodata);
    skeleton->rodata->can_disable_preemption = kernelHasFunction("bpf_preempt_disable") ? 1 : 0;
    bpf_map__set_max_entries(skeleton->maps.cpus, cpuCount);
    bpf_map__set_max_entries(skeleton->maps.rings, cpuCount);
    chooseHooks(*skeleton->obj, withFentry);
    if (!Platform::identify(SystemFiles("/")).isHyperV()) {
        for (bpf_program* program : hypercallPrograms(*skeleton->obj)) {
            bpf_program__set_autoload(program, false);
        }
    }
    check(monitor_bpf__load(skeleton.get()));
    return skeleton;
}

Skeleton loadWhatTheKernelAllows(std::uint32_t cpuCount) {
    prepareLibbpf();
    try {
        return load(cpuCount, !isFtraceOff());
    } catch (const Error&) { // Some kernels take tracepoints and refuse fentry.
        return load(cpuCount, false);
    }
}

template <class Value>
Mapping<Value> mapValues(const bpf_map* map, std::size_t count) {
    auto mapping = mapShared<Value>(bpf_map__fd(map), count);
    checked(mapping.get());
    return mapping;
}

} // namespace

struct MonitorPrograms::Objects {
    /// Attaches all of the programs, or none. Exits come first, so that no entry lacks its exit.
    bool attachOptional(std::initializer_list<std::string> names) {
        std::vector<Link> group;
        for (const auto& name : names) {
            const auto* program = bpf_object__find_program_by_name(skeleton->obj, name.c_str());
            if (!bpf_program__autoload(program) ||
                !group.emplace_back(bpf_program__attach(program))) {
                return false;
            }
        }
        append(links, std::move(group));
        return true;
    }

    void attachAll() {
        const auto& programs = skeleton->progs;
        for (const auto* program :
             {programs.on_switch, programs.on_softirq_exit, programs.on_softirq_entry,
              programs.on_irq_exit, programs.on_irq_entry, programs.on_hotplug_step}) {
            links.push_back(attach(program));
        }
        for (const bpf_program* program : hypercallPrograms(*skeleton->obj)) {
            attachOptional({bpf_program__name(program)});
        }
        if (!attachOptional({"on_nmi"})) {
            unhooked.insert("NMI");
        }
        for (const VectorName& vector : vectorNames) {
            bool any = false;
            for (const auto hook : split(vector.hooks)) {
                any |=
                    attachOptional({fmt::format("leave_{}", hook), fmt::format("enter_{}", hook)});
            }
            if (!any) {
                unhooked.insert(vector.row);
            }
        }
    }

    std::uint32_t cpuCount = Machine::read().possible.list().back() + 1;
    Skeleton skeleton = loadWhatTheKernelAllows(cpuCount);
    Mapping<cs_cpu_memory> mapping = mapValues<cs_cpu_memory>(skeleton->maps.cpus, cpuCount);
    Mapping<cs_members> members = mapValues<cs_members>(skeleton->maps.members, 1);
    std::span<cs_cpu_memory> cpus{mapping.get(), cpuCount};
    EntryStore<cs_task> tasks{cpus, skeleton->maps.tasks};
    EntryStore<cs_counter> lines{cpus, skeleton->maps.lines};
    std::vector<Link> links;
    std::set<std::string> unhooked;
    std::optional<bool> followsWaits;
    std::map<std::uint64_t, std::uint8_t> admitted;
};

MonitorPrograms::MonitorPrograms() : objects_(std::make_unique<Objects>()) {
    objects_->attachAll();
}

MonitorPrograms::~MonitorPrograms() = default;

cs_cpu& MonitorPrograms::cpu(Cpu number) {
    return objects_->cpus[number].state;
}

void MonitorPrograms::clear(Cpu number) {
    cpu(number) = {.settings = {.number = number}};
    objects_->tasks.clear(number);
    objects_->lines.clear(number);
}

void MonitorPrograms::setAdmitted(const std::map<std::uint64_t, std::uint8_t>& workloads) {
    storeEntries(objects_->skeleton->maps.admitted, objects_->admitted, workloads);
}

MemberTable MonitorPrograms::members() {
    return MemberTable(*objects_->members);
}

void MonitorPrograms::followWaits() {
    if (!objects_->followsWaits) {
        objects_->followsWaits = objects_->attachOptional(
            {"on_exit", "on_fork", "on_migrate", "on_wakeup", "on_first_wakeup"});
    }
}

bool MonitorPrograms::missesWaits() const {
    return objects_->followsWaits == false;
}

MonitorPrograms::Table<cs_task> MonitorPrograms::readTasks(const CpuSet& cpus) {
    return objects_->tasks.read(cpus);
}

MonitorPrograms::Table<cs_counter> MonitorPrograms::readLines(const CpuSet& cpus) {
    return objects_->lines.read(cpus);
}

void MonitorPrograms::removeTask(Cpu cpu, std::uint32_t tid) {
    objects_->tasks.remove(cpu, tid);
}

MonitorPrograms::SharedMaps MonitorPrograms::sharedMaps() const {
    const auto& maps = objects_->skeleton->maps;
    return {bpf_map__fd(maps.cpus), bpf_map__fd(maps.rings), bpf_map__fd(maps.members)};
}

std::uint64_t MonitorPrograms::skippedRuns() const {
    return skippedRunsOf(*objects_->skeleton->obj);
}

const std::set<std::string>& MonitorPrograms::unhookedRows() const {
    return objects_->unhooked;
}

} // namespace coreshield
