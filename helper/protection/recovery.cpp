#include "helper/protection/recovery.h"

#include "helper/protection/protector.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

void takeInOrphans(Journal& journal) {
    for (const Partition& partition : findPartitions()) {
        if (std::ranges::count(journal.protections, partition.cgroup, &Protection::cgroup) == 0) {
            journal.protections.push_back(
                {.cpus = partition.requested,
                 .cgroup = partition.cgroup,
                 .changes = {{.kind = Change::Kind::Partition, .target = partition.cgroup}}});
        }
    }
}

} // namespace

Recovery Recovery::run(const Path& journalFile) {
    Recovery recovery;
    Journal journal;
    try {
        journal = Journal::load(journalFile);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Unsupported) {
            throw Error(error.kind(),
                        fmt::format("{} Recover with the release that wrote it.", error.what()));
        }
        const Path aside = journalFile.native() + ".damaged";
        std::filesystem::rename(journalFile, aside);
        recovery.warning = fmt::format("{} It is kept as {}. Masks and settings may stay narrowed "
                                       "until a reboot.",
                                       error.what(), aside.native());
    }
    takeInOrphans(journal);
    journal.save(journalFile);
    recovery.released = cpusOf(journal.protections);
    Protector(journalFile, CgroupManager::forRecovery()).releaseAll();

    const auto cgroups = CgroupManager::forRecovery();
    for (const std::string& cgroup : childrenOf("/")) {
        if (cgroup.starts_with(outsidePrefix)) {
            cgroups->evacuate(cgroup, {}, std::nullopt);
            cgroups->removeLeaf(cgroup);
        }
    }
    return recovery;
}

} // namespace coreshield
