#include "helper/ebpf/start_watcher.h"

#include "bpf/starts_abi.h"
#include "helper/ebpf/ring.h"

#include <starts.skel.h>

namespace coreshield {

struct StartWatcher::Objects {
    static constexpr std::size_t mostAtOnce = 4096;

    Owned<starts_bpf, starts_bpf__destroy> skeleton;
    std::unique_ptr<Ring<cs_start>> ring;
    std::map<Uid, std::uint8_t> users;
};

StartWatcher::StartWatcher() : objects_(std::make_unique<Objects>()) {
    prepareLibbpf();
    auto& skeleton = objects_->skeleton;
    skeleton.reset(checked(starts_bpf__open()));
    setIdentity(*skeleton->rodata);
    check(starts_bpf__load(skeleton.get()));
    check(starts_bpf__attach(skeleton.get()));
    objects_->ring =
        std::make_unique<Ring<cs_start>>(bpf_map__fd(skeleton->maps.starts), Objects::mostAtOnce);
}

StartWatcher::~StartWatcher() = default;

void StartWatcher::watch(const std::vector<Filter>& filters) {
    std::map<Uid, std::uint8_t> wanted;
    for (const Filter& each : filters) {
        wanted[each.user.value_or(CS_ANY_USER)] |= static_cast<std::uint8_t>(
            (each.starts ? CS_ON_EXEC : 0) | (each.renames ? CS_ON_RENAME : 0));
        wanted[CS_ANY_USER] |= static_cast<std::uint8_t>(each.newCgroups ? CS_ON_NEW_CGROUP : 0);
    }
    storeEntries(objects_->skeleton->maps.users, objects_->users, wanted);
}

std::set<Pid> StartWatcher::collect() {
    std::set<Pid> pids;
    for (const cs_start& start : objects_->ring->take()) {
        pids.insert(start.pid);
    }
    return pids;
}

} // namespace coreshield
