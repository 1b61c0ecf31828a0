#include "helper/protection/journal_file.h"

#include "helper/protection/task_masks.h"

#include <spdlog/spdlog.h>

namespace coreshield {

void JournalFile::tryCommit() const {
    if (const auto saved = attempt([this] { commit(); }); !saved.ok()) {
        spdlog::warn("{}", saved.message());
    }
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
