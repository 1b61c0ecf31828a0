#include "system/self_placement.h"

#include "system/reservation.h"

#include <unistd.h>

namespace coreshield {

const CpuSet& SelfPlacement::startingMask() {
    static const CpuSet mask = kernel().affinityOf(0).value_or(CpuSet{});
    return mask;
}

CpuSet SelfPlacement::openHome() const {
    return home_ - protectedCpus();
}

void SelfPlacement::sendHome(Pid child) const {
    if (const CpuSet home = openHome(); !home.empty()) {
        kernel().setAffinity(child, home);
    }
}

void SelfPlacement::keepOff(const CpuSet& watched) const {
    const CpuSet allowed = openHome();
    const CpuSet wanted = watched.includes(allowed) ? allowed : allowed - watched;
    if (wanted.empty()) {
        return;
    }
    for (const auto thread : threadsOf(static_cast<Pid>(getpid()))) {
        if (kernel().affinityOf(thread.tid) != wanted) {
            kernel().setAffinity(thread.tid, wanted); // Best effort: a container may not allow it.
        }
    }
}

} // namespace coreshield
