// Who holds each CPU, and the steps that get it there. Folders stand in for cgroups.
#include "helper/protection/handover.h"
#include "helper/protection/holders.h"
#include "system/cgroups.h"
#include "system/kernel.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace coreshield;

namespace {

const char* const slice = "/coreshield_2.slice";
const char* const desk = "/system.slice/desk.service";
const char* const audio = "/user.slice/audio.service";

Workload unit(const std::string& cgroup, const CpuSet& cpus) {
    return {.cpus = cpus, .cgroup = cgroup, .stage = Stage::InForce};
}

Workload process(const std::string& home, Pid pid, const CpuSet& cpus) {
    Workload workload = unit(fmt::format("{}/coreshield-cpus/workload-{}", home, pid), cpus);
    workload.home = home;
    return workload;
}

/// CPUs 2 and 3 of four are protected.
Journal journalWith(std::vector<Workload> workloads) {
    return {.protections = {{.cpus = {2, 3}, .slice = slice, .stage = Stage::InForce}},
            .workloads = std::move(workloads)};
}

Machine fourCpus() {
    return {.possible = {0, 1, 2, 3}, .online = {0, 1, 2, 3}};
}

QString holdersOf(const Journal& journal, const KernelFeatures& features = {}) {
    QStringList lines;
    for (const Holder& each : planHolders(journal, fourCpus(), features)) {
        lines << QString::fromStdString(
            fmt::format("{} {} {}", each.cpus.toString(),
                        each.by == Holder::By::Guard ? "guard" : partitionTypeOf(each),
                        Path(each.cgroup).filename().native()));
    }
    return lines.join("; ");
}

/// It keeps the kernel's rules about who may have a CPU, and notes any step that breaks one.
class Tree {
public:
    Tree() {
        kernel().root = root_.path();
        for (const char* cgroup : {slice, desk, audio}) {
            make(cgroup);
        }
        set("", "cgroup.subtree_control", "cpuset");
    }

    static void make(const std::string& cgroup) { create_directories(folder(cgroup)); }
    static Path folder(const std::string& cgroup) { return cgroupFolder(cgroup); }
    void set(const std::string& cgroup, const std::string& file, const std::string& value) const {
        root_.write(folder(cgroup) / file, value);
    }
    static std::string get(const std::string& cgroup, const char* file) {
        return readValue(folder(cgroup) / file);
    }

    /// Takes at most `limit` steps, as before a crash, and returns them.
    QStringList apply(Journal& journal, std::size_t limit = SIZE_MAX) {
        for (const Workload& workload : journal.workloads) {
            make(workload.cgroup);
        }
        journal.holders = planHolders(journal, fourCpus(), {});
        const Handover handover = Handover::plan(journal, fourCpus().online);
        journal.claims =
            limit < handover.steps.size() ? handover.claimsDuring : handover.claimsAfter;
        QStringList taken;
        for (const Handover::Step& step :
             std::span(handover.steps).first(std::min(limit, handover.steps.size()))) {
            take(step);
            taken << QString::fromStdString(fmt::format(
                "{} {}={}", Path(step.cgroup).filename().native(), step.file, step.value));
        }
        return taken;
    }

    /// All that differs from an untouched cgroup.
    static QStringList state() {
        QStringList found;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder(""))) {
            const std::string value = entry.is_regular_file() ? readValue(entry) : "";
            if ((!value.empty() && value != "member") ||
                entry.path().filename() == Handover::anchorName) {
                found << QString::fromStdString(
                    entry.path().lexically_relative(folder("")).native() + "=" + value);
            }
        }
        found.sort();
        return found;
    }

    QStringList faults;

private:
    void take(const Handover::Step& step) {
        using Kind = Handover::Step::Kind;
        if (step.kind == Kind::MakeCgroup) {
            make(step.cgroup);
        } else if (step.kind == Kind::RemoveCgroup) {
            remove_all(folder(step.cgroup));
        } else if (step.file == "cgroup.subtree_control") {
            set(step.cgroup, step.file, step.value == "+cpuset" ? "cpuset" : "");
            for (const std::string& name : step.value == "-cpuset" ? listFolder(folder(step.cgroup))
                                                                   : std::vector<std::string>{}) {
                std::error_code noCgroup;
                remove(folder(step.cgroup) / name / "cpuset.cpus", noCgroup);
            }
        } else {
            if (get(parentOf(step.cgroup), "cgroup.subtree_control") != "cpuset") {
                faults << QString::fromStdString("no controller for " + step.cgroup);
            }
            set(step.cgroup, step.file, step.value);
            judge(step.cgroup);
        }
    }

    void judge(const std::string& cgroup) {
        const std::string type = get(cgroup, "cpuset.cpus.partition");
        const std::string cpus =
            get(cgroup, cgroup == slice ? "cpuset.cpus" : "cpuset.cpus.exclusive");
        held_[cgroup] = type == "root" || type == "isolated" ? CpuSet::fromKernel(cpus) : CpuSet{};
        set(cgroup, "cpuset.cpus.effective", held_[cgroup].toString());
        for (const auto& [other, its] : held_) {
            if (other != cgroup && its.intersects(held_[cgroup])) {
                faults << QString::fromStdString(fmt::format("{} takes from {}", cgroup, other));
            }
        }
        for (std::string above = parentOf(cgroup); above != "/"; above = parentOf(above)) {
            if (!CpuSet::fromKernel(get(above, "cpuset.cpus.exclusive")).includes(held_[cgroup])) {
                faults << QString::fromStdString(above + " lacks CPUs");
            }
        }
    }

    FakeRoot root_;
    std::map<std::string, CpuSet> held_;
};

} // namespace

class HandoverTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theSliceHoldsWhatNoWorkloadHas() {
        QCOMPARE(holdersOf(journalWith({})), "2-3 isolated coreshield_2.slice");
        QCOMPARE(holdersOf(journalWith({unit(desk, {3})})),
                 "3 isolated desk.service; 2 isolated coreshield_2.slice");
        QCOMPARE(holdersOf(journalWith({unit(desk, {2}), unit(audio, {3})})),
                 "2 isolated desk.service; 3 isolated audio.service");
    }

    void workloadsOfOneUnitShareAPartition() {
        QCOMPARE(holdersOf(journalWith({process(desk, 7, {3}), process(desk, 8, {2, 3})})),
                 "2-3 root coreshield-cpus");
        QCOMPARE(holdersOf(journalWith({process(desk, 7, {3}), process(desk, 8, {2})})),
                 "2-3 isolated coreshield-cpus");
    }

    void theGuardHoldsWhatNoPartitionCan() {
        QCOMPARE(holdersOf(journalWith({unit(desk, {2, 3}), unit(audio, {3})})),
                 "2-3 guard desk.service; 3 guard audio.service");
        QCOMPARE(holdersOf(journalWith({unit(desk, {2}), process(desk, 7, {3})})),
                 "2 guard desk.service; 3 guard coreshield-cpus");
        const Journal one = journalWith({unit(desk, {3})});
        QCOMPARE(holdersOf(one, {.remotePartitions = false}),
                 "3 guard desk.service; 2 guard coreshield_2.slice");
        QCOMPARE(holdersOf(one, {.remotePartitions = false, .guard = false}),
                 "3 guard desk.service; 2 isolated coreshield_2.slice");
    }

    void cpusAreKeptForAUnitThatHasYetToStart() {
        Journal journal = journalWith({});
        journal.expected = {{{WorkloadName::Kind::Unit, "desk.service"}, {}, {3}}};
        QCOMPARE(holdersOf(journal), "2 isolated coreshield_2.slice; 3 guard coreshield_2.slice");
        journal.workloads = {unit(audio, {2, 3})};
        QCOMPARE(holdersOf(journal), "2-3 guard audio.service");
        journal.workloads = {unit(desk, {2, 3})};
        QCOMPARE(holdersOf(journal), "2-3 root desk.service");
    }

    void aUnitGetsItsCpuAndGivesItBack() {
        Tree tree;
        Journal journal = journalWith({});
        QCOMPARE(tree.apply(journal),
                 (QStringList{"coreshield_2.slice cpuset.cpus.partition=isolated",
                              "coreshield_2.slice cpuset.cpus=2-3"}));
        const QStringList empty = Tree::state();
        journal.workloads = {unit(desk, {3})};
        QCOMPARE(
            tree.apply(journal),
            (QStringList{"system.slice cgroup.subtree_control=+cpuset",
                         "coreshield-anchor =", "coreshield-anchor cgroup.subtree_control=+cpuset",
                         "coreshield_2.slice cpuset.cpus=2", "system.slice cpuset.cpus.exclusive=3",
                         "desk.service cpuset.cpus.exclusive=3",
                         "desk.service cpuset.cpus.partition=isolated"}));
        QCOMPARE(tree.apply(journal), QStringList{});
        journal.workloads.clear();
        tree.apply(journal);
        QCOMPARE(Tree::state(), empty);
    }

    void aRunningWorkloadKeepsItsPartitionAsItGrows() {
        Tree tree;
        Journal journal = journalWith({unit(desk, {3})});
        tree.apply(journal);
        journal.workloads = {unit(desk, {2, 3})};
        QVERIFY(!tree.apply(journal).contains("desk.service cpuset.cpus.partition=member"));
        QCOMPARE(Tree::get(desk, "cpuset.cpus.effective"), "2-3");
    }

    void whatOthersHaveSetStays() {
        Tree tree;
        tree.set("/system.slice", "cpuset.cpus.exclusive", "1");
        Journal journal = journalWith({unit(desk, {3})});
        tree.apply(journal);
        QCOMPARE(Tree::get("/system.slice", "cpuset.cpus.exclusive"), "1,3");
        Tree::make("/system.slice/late.service");
        tree.set("/system.slice/late.service", "cpuset.cpus", "0");
        journal.workloads.clear();
        tree.apply(journal);
        QCOMPARE(Tree::get("/system.slice", "cpuset.cpus.exclusive"), "1");
        QCOMPARE(Tree::get("/system.slice", "cgroup.subtree_control"), "cpuset");
    }

    void anyChangeThatIsCutShortCanBeFinishedOrUndone() {
        const std::vector<std::vector<Workload>> states{
            {},
            {unit(desk, {3})},
            {unit(desk, {2, 3})},
            {unit(desk, {2}), unit(audio, {3})},
            {unit(desk, {3}), unit(audio, {3})},
            {process(audio, 7, {2}), process(audio, 8, {3})}};
        for (const auto& from : states) {
            for (const auto& to : states) {
                for (std::size_t limit = 0, taken = 0; taken == limit; ++limit) {
                    Tree tree;
                    const QStringList untouched = Tree::state();
                    Journal journal = journalWith(from);
                    tree.apply(journal);
                    journal.workloads = to;
                    taken = static_cast<std::size_t>(tree.apply(journal, limit).size()) + 1;
                    if (limit % 2 == 0) {
                        tree.apply(journal);
                        QCOMPARE(tree.apply(journal), QStringList{});
                    }
                    journal.workloads.clear();
                    journal.protections[0].stage = Stage::Ending;
                    tree.apply(journal);
                    QCOMPARE(Tree::state(), untouched);
                    QVERIFY(journal.claims.empty());
                    QCOMPARE(tree.faults, QStringList{});
                }
            }
        }
    }
};

QTEST_GUILESS_MAIN(HandoverTest)
#include "tst_handover.moc"
