#include "helper/protection/open_journal.h"

#include "helper/protection/task_masks.h"

#include <spdlog/spdlog.h>

namespace coreshield {

void OpenJournal::tryCommit() const {
    if (const auto saved = attempt([this] { commit(); }); saved.error() != nullptr) {
        spdlog::warn("{}", saved.error()->what());
    }
}

std::vector<TaskMask> OpenJournal::captureMasks() {
    auto tasks = readTaskMasks(*this);
    const CpuSet reserved = cpusOf(protections);
    affinities.capture(tasks, machineForLedger(reserved), reserved);
    return tasks;
}

void OpenJournal::expectDisturbance() {
    ++disturbances_;
    if (!affinities.disturbed) {
        captureMasks();
        affinities.disturbed = true;
        tryCommit();
    }
}

void OpenJournal::conclude() {
    if (affinities.disturbed) {
        settleMasks();
    } else {
        commit();
    }
}

void OpenJournal::settleMasks() {
    restoreMasks(*this);
    affinities.owed = affinities.owed - Machine::read().online;
    if (!isActive()) {
        affinities = {};
    }
    commit();
}

} // namespace coreshield
