#include "helper/ebpf/start_watcher.h"

#include "bpf/starts_abi.h"
#include "helper/ebpf/loading.h"

#include <starts.skel.h>

namespace coreshield {

struct StartWatcher::Kernel {
    static int onRecord(void* context, void* record, std::size_t /*size*/) noexcept {
        constexpr std::size_t mostAtOnce = 4096;
        auto& pids = static_cast<Kernel*>(context)->pids;
        pids.push_back(static_cast<const cs_start*>(record)->pid);
        return pids.size() < mostAtOnce ? 0 : -EAGAIN;
    }

    Owned<starts_bpf, starts_bpf__destroy> skeleton;
    Owned<ring_buffer, ring_buffer__free> ring;
    std::map<Uid, std::uint8_t> users;
    std::vector<Pid> pids;
};

StartWatcher::StartWatcher() : kernel_(std::make_unique<Kernel>()) {
    prepareLibbpf();
    auto& skeleton = kernel_->skeleton;
    skeleton.reset(starts_bpf__open());
    if (!skeleton) {
        throw refusal(errno);
    }
    setIdentity(*skeleton->rodata);
    check(starts_bpf__load(skeleton.get()));
    check(starts_bpf__attach(skeleton.get()));
    kernel_->ring.reset(ring_buffer__new(bpf_map__fd(skeleton->maps.starts), Kernel::onRecord,
                                         kernel_.get(), nullptr));
    if (!kernel_->ring) {
        throw refusal(errno);
    }
}

StartWatcher::~StartWatcher() = default;

void StartWatcher::watch(const std::set<Uid>& users, const std::set<Uid>& namers) {
    std::map<Uid, std::uint8_t> wanted;
    for (const Uid uid : users) {
        wanted[uid] = CS_ON_EXEC | (namers.contains(uid) ? CS_ON_RENAME : 0);
    }
    storeEntries(kernel_->skeleton->maps.users, kernel_->users, wanted);
}

std::set<Pid> StartWatcher::collect() {
    ring_buffer__consume(kernel_->ring.get());
    const auto pids = std::exchange(kernel_->pids, {});
    return {pids.begin(), pids.end()};
}

} // namespace coreshield
