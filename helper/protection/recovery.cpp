#include "helper/protection/recovery.h"

#include "base/rows.h"
#include "helper/protection/child_cgroups.h"
#include "helper/protection/protector.h"
#include "system/reservation.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

void takeInHolder(Journal& journal, const Holder& holder) {
    if (holder.cgroup.starts_with(Reservation::slicePrefix)) {
        return;
    }
    for (const std::string& child : holder.cgroup.ends_with(sharedHolderName)
                                        ? childrenOf(holder.cgroup)
                                        : std::vector<std::string>{}) {
        journal.workloads.push_back({.cgroup = child, .home = parentOf(holder.cgroup)});
    }
    for (std::string cgroup = holder.cgroup;
         holder.by == Holder::By::Partition && Path(cgroup).has_relative_path();
         cgroup = parentOf(cgroup)) {
        journal.claims.push_back({.cgroup = cgroup,
                                  .id = cgroupId(cgroup),
                                  .holds = cgroup == holder.cgroup,
                                  .enabled = true});
    }
}

/// Each slice says who held its CPUs, which is enough to free them.
void takeInOrphans(Journal& journal) {
    for (const std::string& slice : childrenOf("/")) {
        if (slice.starts_with(Reservation::slicePrefix) &&
            !contains(journal.protections, slice, &Protection::slice)) {
            const auto record = Reservation::read(slice).value_or(
                Reservation{slice, Partition::read(slice).requested});
            journal.protections.push_back({.cpus = record.cpus, .slice = slice});
            std::ranges::for_each(record.holders,
                                  [&](const Holder& each) { takeInHolder(journal, each); });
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
            throw Error(error.kind(), "{} Recover with the release that wrote it.", error.what());
        }
        const Path aside = journalFile.native() + ".damaged";
        std::filesystem::rename(journalFile, aside);
        recovery.warning = fmt::format("{} It is kept as {}. Masks and settings may stay narrowed "
                                       "until a reboot.",
                                       error.what(), aside.native());
    }
    takeInOrphans(journal);
    recovery.released = cpusOf(journal.protections);
    for (Protection& protection : journal.protections) {
        protection.stage = Stage::Ending;
    }
    journal.save(journalFile);
    Protector protector(journalFile, Slices::forRecovery());
    protector.adopt([](const std::string&) { return Pid{0}; });
    protector.releaseCpus({}); // It names any setting that could not be put back.
    return recovery;
}

} // namespace coreshield
