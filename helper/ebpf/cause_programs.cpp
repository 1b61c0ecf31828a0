#include "helper/ebpf/cause_programs.h"

#include "helper/ebpf/record_text.h"
#include "helper/ebpf/ring.h"
#include "model/starts.h"

#include <atomic>
#include <bpf/bpf.h>
#include <causes.skel.h>

namespace coreshield {

struct CausePrograms::Objects {
    Owned<causes_bpf, causes_bpf__destroy> skeleton{checked(causes_bpf__open())};
    std::unique_ptr<Ring<cs_exec>> execs;
    std::uint64_t lostExecs = 0;
};

CausePrograms::CausePrograms(MonitorPrograms::SharedMaps maps)
    : objects_(std::make_unique<Objects>()) {
    const auto& skeleton = objects_->skeleton;
    setIdentity(*skeleton->rodata);
    check(bpf_map__reuse_fd(skeleton->maps.cpus, maps.cpus));
    check(bpf_map__reuse_fd(skeleton->maps.rings, maps.rings));
    chooseHooks(*skeleton->obj, false);
    check(causes_bpf__load(skeleton.get()));
    check(causes_bpf__attach(skeleton.get()));
    objects_->execs = std::make_unique<Ring<cs_exec>>(bpf_map__fd(skeleton->maps.execs),
                                                      2 * StartLog::maxPerSample);
}

CausePrograms::~CausePrograms() = default;

void CausePrograms::configure(const CpuSet& traced, bool logsExecs) {
    auto& shared = *objects_->skeleton->bss;
    const auto cpus = traced.list();
    const auto count = std::min<std::size_t>(cpus.size(), CS_MAX_TRACED);
    std::copy_n(cpus.begin(), count, shared.traced_cpus);
    std::atomic_ref(shared.traced_count).store(static_cast<std::uint32_t>(count));
    std::atomic_ref(shared.logs_execs).store(logsExecs ? 1 : 0);
}

CausePrograms::Execs CausePrograms::takeExecs() {
    const std::uint64_t lost = std::atomic_ref(objects_->skeleton->bss->lost_execs).load();
    return {objects_->execs->take(), lost - std::exchange(objects_->lostExecs, lost)};
}

std::string CausePrograms::symbolAt(std::uint64_t address) {
    bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
    const auto& skeleton = *objects_->skeleton;
    return bpf_prog_test_run_opts(bpf_program__fd(skeleton.progs.name_function), &run) == 0
               ? textOf(skeleton.bss->function_name)
               : "";
}

bool CausePrograms::seesSenders() const {
    return bpf_program__autoload(objects_->skeleton->progs.on_ipi);
}

} // namespace coreshield
