#include "helper/protection/journal.h"

#include "common/stored_json.h"

namespace coreshield {

CpuSet cpusOf(const Protections& protections) {
    CpuSet cpus;
    for (const Protection& protection : protections) {
        cpus = cpus | protection.cpus;
    }
    return cpus;
}

Journal Journal::load(const Path& file) {
    return loadVersioned<Journal>(file, formatVersion);
}

void Journal::save(const Path& file) const {
    if (protections.empty() && sharedChanges.empty() && affinities.entries.empty() &&
        splits.empty() && settings.empty() && irqbalance.pid == 0) {
        std::filesystem::remove(file);
    } else {
        saveVersioned(file, formatVersion, *this);
    }
}

} // namespace coreshield
