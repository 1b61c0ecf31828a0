#include "helper/protection/journal_file.h"

#include "helper/protection/task_masks.h"
#include "system/knob_search.h"

#include <spdlog/spdlog.h>

namespace coreshield {

void JournalFile::tryCommit() const {
    if (const auto saved = attempt([this] { commit(); }); !saved.ok()) {
        spdlog::warn("{}", saved.message());
    }
}

/// The kernel lets such a thread have no fewer CPUs than its scheduling domain, except while the
/// real-time limit is off. The thread keeps its reservation.
bool JournalFile::setAffinity(Pid tid, const CpuSet& cpus) {
    if (kernel().setAffinity(tid, cpus)) {
        return true;
    }
    if (errno != EBUSY) {
        return false;
    }
    const Knob limit = realTimeLimit();
    const auto isTheLimit = [&](const Setting& each) { return each.knob.kind == limit.kind; };
    bool isSet = false;
    const auto outcome = attempt([&] {
        const std::string own = readValue(limit.path);
        std::erase_if(settings, isTheLimit);
        settings.push_back(
            {.knob = limit, .own = own, .seen = own, .written = "-1", .pending = true});
        commit();
        limit.write("-1");
        isSet = kernel().setAffinity(tid, cpus);
        limit.write(own); // If this fails, quieting finds the entry and tries again.
        std::erase_if(settings, isTheLimit);
        commit();
    });
    if (!outcome.ok()) {
        spdlog::warn("{}", outcome.message());
    }
    errno = EBUSY;
    return isSet;
}

std::vector<TaskMask> JournalFile::captureMasks() {
    auto tasks = readTaskMasks(*this);
    const CpuSet reserved = cpusOf(protections);
    affinities.capture(tasks, machineForLedger(reserved), reserved);
    return tasks;
}

void JournalFile::expectDisturbance() {
    ++disturbances_;
    if (!affinities.disturbed) {
        captureMasks();
        affinities.disturbed = true;
        tryCommit();
    }
}

void JournalFile::conclude() {
    if (affinities.disturbed) {
        settleMasks();
    } else {
        commit();
    }
}

void JournalFile::settleMasks() {
    restoreMasks(*this);
    affinities.owed = affinities.owed - Machine::read().online;
    if (!isActive()) {
        affinities = {};
    }
    commit();
}

} // namespace coreshield
