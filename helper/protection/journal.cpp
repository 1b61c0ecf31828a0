#include "helper/protection/journal.h"

#include "base/stored_json.h"
#include "helper/protection/upgrade.h"
#include "system/units.h"

namespace coreshield {
namespace {

struct VersionOnly {
    static void fields(auto& self, auto&& visit) { visit("version", self.version); }

    unsigned version = Journal::formatVersion;
};

} // namespace

std::string Workload::holder() const {
    return home.empty() ? cgroup : parentOf(cgroup);
}

bool ExpectedWorkload::fits(std::string_view unitPath) const {
    return belongsTo(subject, user, unitPath);
}

Journal Journal::load(const Path& file) {
    const unsigned version = loadVersioned<VersionOnly>(file, formatVersion).version;
    if (version < 2) {
        throw Error(ErrorKind::Failed, "{} is damaged (no release wrote its version).",
                    file.native());
    }
    return version == 2 ? loadOldJournal(file) : loadVersioned<Journal>(file, formatVersion);
}

void Journal::save(const Path& file) const {
    if (protections.empty() && workloads.empty() && claims.empty() && affinities.entries.empty() &&
        settings.empty() && irqbalance.pid == 0 && upgrade.moved.empty()) {
        std::filesystem::remove(file);
    } else {
        saveVersioned(file, formatVersion, *this);
    }
}

const Workload* Journal::workloadAt(std::string_view cgroup) const {
    const Workload* found = nullptr;
    for (const Workload& each : workloads) {
        if (each.stage != Stage::Ending && isWithin(cgroup, each.cgroup) &&
            (found == nullptr || each.cgroup.size() > found->cgroup.size())) {
            found = &each;
        }
    }
    return found;
}

bool Journal::isExpected(Pid tid, const CpuSet& mask) const {
    return std::ranges::any_of(expected, [&](const ExpectedWorkload& each) {
        return each.cpus.includes(mask) && mask.intersects(cpusOf(protections)) &&
               each.fits(unitPathOf(tid)) && !wasWithdrawn(tid);
    });
}

bool Journal::wasWithdrawn(Pid tid) const {
    if (withdrawn.empty()) {
        return false;
    }
    const Pid pid = TaskOwner::read(tid).value_or(TaskOwner{}).pid;
    const Pid parent = TaskStat::read({pid, pid}).value_or(TaskStat{}).parent;
    return std::ranges::any_of(withdrawn, [&](const ProcessId& each) {
        return (each.pid == pid || each.pid == parent) && Pidfd::reopen(each);
    });
}

} // namespace coreshield
