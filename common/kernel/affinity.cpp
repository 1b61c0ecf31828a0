#include "common/kernel/affinity.h"

#include "common/kernel/reservation.h"

#include <array>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield {

// The system calls are used directly because cpu_set_t stops at 1,024 CPUs.

std::optional<CpuSet> affinityOf(Pid tid) {
    std::array<std::uint64_t, CpuSet::capacity / 64> words{};
    if (syscall(SYS_sched_getaffinity, tid, sizeof(words), words.data()) < 0) {
        return std::nullopt;
    }
    return CpuSet::fromWords(words);
}

bool setAffinity(Pid tid, const CpuSet& cpus) {
    const auto& words = cpus.words();
    return syscall(SYS_sched_setaffinity, tid, words.size() * sizeof(words[0]), words.data()) == 0;
}

const CpuSet& SelfPlacement::startingMask() {
    static const CpuSet mask = affinityOf(0).value_or(CpuSet{});
    return mask;
}

CpuSet SelfPlacement::openHome() const {
    return home_ - protectedCpus();
}

void SelfPlacement::sendHome(Pid child) const {
    if (const CpuSet home = openHome(); !home.empty()) {
        setAffinity(child, home);
    }
}

void SelfPlacement::keepOff(const CpuSet& watched) const {
    const CpuSet allowed = openHome();
    const CpuSet wanted = watched.includes(allowed) ? allowed : allowed - watched;
    if (wanted.empty()) {
        return;
    }
    for (const auto thread : threadsOf(static_cast<Pid>(getpid()))) {
        if (affinityOf(thread.tid) != wanted) {
            setAffinity(thread.tid, wanted); // Best effort: a container may not allow it.
        }
    }
}

} // namespace coreshield
