#include "helper/ebpf/redirect.h"

#include "helper/ebpf/loading.h"

#include <redirect.skel.h>
#include <thread>
#include <unistd.h>

namespace coreshield {

struct Redirect::Objects {
    Owned<redirect_bpf, redirect_bpf__destroy> skeleton;
    Link exit;
    Link entry;
};

Redirect::Redirect(const Shield& shield) : objects_(std::make_unique<Objects>()) {
    auto& skeleton = objects_->skeleton;
    skeleton.reset(checked(redirect_bpf__open()));
    setIdentity(*skeleton->rodata);
    skeleton->rodata->mask_words =
        static_cast<std::uint32_t>(Machine::read().possible.words().size());
    skeleton->rodata->helper_pid = static_cast<std::uint32_t>(getpid());
    check(bpf_map__reuse_fd(skeleton->maps.grants, shield.grantsMap()));
    check(bpf_map__reuse_fd(skeleton->maps.redirections, shield.redirectionsMap()));
    check(redirect_bpf__load(skeleton.get()));
    // The exit comes first and goes last, so that no buffer is left rewritten.
    objects_->exit = attach(skeleton->progs.on_exit);
    objects_->entry = attach(skeleton->progs.on_entry);
}

/// Each detach rebuilds the hook, and a call that is inside the old one then skips its exit. So
/// rewriting stops first, and such calls get a moment to finish.
Redirect::~Redirect() {
    storeMask(objects_->skeleton->bss->redirected_cpus, {});
    const bpf_map* calls = objects_->skeleton->maps.redirections;
    std::uint32_t tid = 0;
    for (int tries = 0;
         tries < 100 && bpf_map__get_next_key(calls, nullptr, &tid, sizeof(tid)) == 0; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void Redirect::configure(const CpuSet& redirected, const CpuSet& reserved, const Machine& machine) {
    auto& shared = *objects_->skeleton->bss;
    storeMask(shared.housekeeping_cpus, machine.housekeeping(reserved));
    storeMask(shared.other_online_cpus, machine.online - redirected);
    storeMask(shared.redirected_cpus, redirected);
}

} // namespace coreshield
