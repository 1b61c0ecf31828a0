#include "helper/ebpf/vm_watcher.h"

#include "helper/ebpf/exit_names.h"
#include "helper/ebpf/loading.h"
#include "helper/ebpf/record_text.h"

#include <atomic>
#include <vms.skel.h>

namespace coreshield {
namespace {

constexpr std::uint64_t roundsPerSweep = 50;

using ExitId = std::tuple<Cpu, Pid, std::uint16_t, std::uint16_t>;

void requireKvm() {
#ifndef __x86_64__
    throw Error(ErrorKind::Unsupported, "only the exits of x86 are known");
#endif
    if (!exists(Path("/sys/module/kvm_intel")) && !exists(Path("/sys/module/kvm_amd"))) {
        throw Error(ErrorKind::Unsupported, "KVM is not loaded");
    }
}

std::vector<ExitStats>& listFor(VcpuUsage& vcpu, std::uint16_t kind) {
    if (kind == CS_EXIT_VMX || kind == CS_EXIT_SVM) {
        return vcpu.exits;
    }
    return kind == CS_EXIT_TO_USER ? vcpu.returns : vcpu.hypercalls;
}

} // namespace

struct VmWatcher::Objects {
    Owned<vms_bpf, vms_bpf__destroy> skeleton;
    CpuSet watched;
    std::map<ExitId, std::pair<std::uint64_t, std::uint64_t>> reported; // Count and time.
    std::uint64_t lostExits = 0;
};

VmWatcher::VmWatcher() : objects_(std::make_unique<Objects>()) {
    prepareLibbpf();
    requireKvm();
    auto& skeleton = objects_->skeleton;
    skeleton.reset(checked(vms_bpf__open()));
    setIdentity(*skeleton->rodata);
    chooseHooks(*skeleton->obj, false, "kvm");
    check(vms_bpf__load(skeleton.get()));
    check(vms_bpf__attach(skeleton.get()));
}

VmWatcher::~VmWatcher() = default;

void VmWatcher::configure(const CpuSet& cpus) {
    objects_->watched = cpus;
    storeMask(objects_->skeleton->bss->watched, cpus);
}

VmWatcher::Reading VmWatcher::read() {
    auto& shared = *objects_->skeleton->bss;
    const bpf_map* table = objects_->skeleton->maps.exits;
    const std::uint64_t round = std::atomic_ref(shared.current_round).fetch_add(1);
    const std::uint64_t lost = std::atomic_ref(shared.lost_exits).load();
    Reading reading{.lostExits = lost - std::exchange(objects_->lostExits, lost)};
    std::vector<cs_exit_key> spent;
    readEntries<cs_exit_key, cs_exit_stats>(
        table, [&](const cs_exit_key& key, const cs_exit_stats& total) {
            auto& [count, ns] = objects_->reported[{key.cpu, key.kernel_tid, key.kind, key.code}];
            const cs_worst& worst = total.worst[round % 2];
            ExitStats stats{.count = total.count - std::exchange(count, total.count),
                            .ns = total.ns - std::exchange(ns, total.ns),
                            .worstNs = worst.round == round ? worst.ns : 0};
            if (stats.count + stats.ns + stats.worstNs > 0) {
                stats.name = nameExit(key);
                VcpuUsage& vcpu = reading.cpus[key.cpu].emplace_back(
                    VcpuUsage{total.pid, total.tid, total.uid, textOf(total.name), total.vcpu});
                listFor(vcpu, key.kind).push_back(std::move(stats));
            } else if (round % roundsPerSweep == 0 && (!objects_->watched.contains(key.cpu) ||
                                                       !TaskStat::read({total.pid, total.tid}))) {
                spent.push_back(key);
            }
        });
    for (const cs_exit_key& key : spent) {
        bpf_map__delete_elem(table, &key, sizeof(key), 0);
        objects_->reported.erase({key.cpu, key.kernel_tid, key.kind, key.code});
    }
    return reading;
}

} // namespace coreshield
