#include "helper/protection/open_journal.h"

#include "helper/protection/task_masks.h"

#include <spdlog/spdlog.h>

namespace coreshield {

void OpenJournal::tryCommit() const {
    if (const auto saved = attempt([this] { commit(); }); saved.error() != nullptr) {
        spdlog::warn("{}", saved.error()->what());
    }
}

void OpenJournal::record(std::vector<Change>& changes, Change change) const {
    changes.push_back(std::move(change));
    try {
        commit();
    } catch (const std::exception&) {
        changes.pop_back();
        throw;
    }
}

std::vector<TaskMask> OpenJournal::captureMasks() {
    auto tasks = readTaskMasks();
    const CpuSet reserved = cpusOf(protections);
    affinities.capture(tasks, machineForLedger(reserved), reserved);
    return tasks;
}

void OpenJournal::expectDisturbance() {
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
    restoreMasks(affinities, cpusOf(protections));
    if (protections.empty()) {
        affinities = {};
    }
    commit();
}

} // namespace coreshield
