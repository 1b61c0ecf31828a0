#include "helper/ebpf/monitor_programs.h"

#include "common/doctor/hypervisor.h"
#include "common/machine.h"
#include "common/text.h"
#include "helper/ebpf/interrupt_names.h"
#include "helper/ebpf/loading.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <monitor.skel.h>

#include <sys/mman.h>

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
    Skeleton skeleton(monitor_bpf__open());
    if (!skeleton) {
        throw refusal(errno);
    }
    setIdentity(*skeleton->rodata);
    bpf_map__set_max_entries(skeleton->maps.cpus, cpuCount);
    bpf_map__set_max_entries(skeleton->maps.rings, cpuCount);
    chooseHooks(*skeleton->obj, withFentry);
    if (!doctor::Platform::identify(doctor::FilesOf("/")).isHyperV()) {
        for (bpf_program* program : hypercallPrograms(*skeleton->obj)) {
            bpf_program__set_autoload(program, false);
        }
    }
    if (const int failure = monitor_bpf__load(skeleton.get()); failure != 0) {
        throw refusal(-failure);
    }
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
MonitorPrograms::Table<Value> readTable(const bpf_map* map) {
    MonitorPrograms::Table<Value> table;
    readEntries<cs_key, Value>(
        map, [&](const cs_key& key, const Value& value) { table[key.cpu][key.id] = value; });
    return table;
}

struct Unmap {
    std::size_t bytes = 0;
    void operator()(cs_cpu* address) const { munmap(address, bytes); }
};

} // namespace

struct MonitorPrograms::Kernel {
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
        std::ranges::move(group, std::back_inserter(links));
        return true;
    }

    void attachAll() {
        const auto& programs = skeleton->progs;
        for (const auto* program :
             {programs.on_switch, programs.on_migrate, programs.on_wakeup, programs.on_first_wakeup,
              programs.on_softirq_exit, programs.on_softirq_entry, programs.on_irq_exit,
              programs.on_irq_entry}) {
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
    std::unique_ptr<cs_cpu, Unmap> cpus;
    std::vector<Link> links;
    std::set<std::string> unhooked;
};

MonitorPrograms::MonitorPrograms() : kernel_(std::make_unique<Kernel>()) {
    const std::size_t bytes = kernel_->cpuCount * sizeof(cs_cpu);
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                         bpf_map__fd(kernel_->skeleton->maps.cpus), 0);
    if (address == MAP_FAILED) {
        throw refusal(errno);
    }
    kernel_->cpus = {static_cast<cs_cpu*>(address), Unmap{bytes}};
    kernel_->attachAll();
}

MonitorPrograms::~MonitorPrograms() = default;

cs_cpu& MonitorPrograms::cpu(Cpu number) {
    return std::span(kernel_->cpus.get(), kernel_->cpuCount)[number];
}

MonitorPrograms::Table<cs_task> MonitorPrograms::readTasks() {
    return readTable<cs_task>(kernel_->skeleton->maps.tasks);
}

MonitorPrograms::Table<cs_counter> MonitorPrograms::readLines() {
    return readTable<cs_counter>(kernel_->skeleton->maps.lines);
}

void MonitorPrograms::removeTask(Cpu cpu, std::uint32_t tid) {
    const cs_key key{cpu, tid};
    bpf_map__delete_elem(kernel_->skeleton->maps.tasks, &key, sizeof(key), 0);
}

void MonitorPrograms::removeLine(Cpu cpu, std::uint32_t irq) {
    const cs_key key{cpu, irq};
    bpf_map__delete_elem(kernel_->skeleton->maps.lines, &key, sizeof(key), 0);
}

MonitorPrograms::SharedMaps MonitorPrograms::sharedMaps() const {
    const auto& maps = kernel_->skeleton->maps;
    return {bpf_map__fd(maps.cpus), bpf_map__fd(maps.rings)};
}

std::uint64_t MonitorPrograms::missedRuns() const {
    std::uint64_t missed = 0;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, kernel_->skeleton->obj) {
        bpf_prog_info facts{};
        std::uint32_t size = sizeof(facts);
        if (bpf_program__autoload(program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &facts, &size) == 0) {
            missed += facts.recursion_misses;
        }
    }
    return missed;
}

const std::set<std::string>& MonitorPrograms::unhookedRows() const {
    return kernel_->unhooked;
}

} // namespace coreshield
