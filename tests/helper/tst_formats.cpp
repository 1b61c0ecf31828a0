// What other programs and later releases rely on. The literals here are released: add, never edit.
#include "base/clock.h"
#include "base/json.h"
#include "helper/monitoring/intruder_log.h"
#include "helper/protection/journal.h"
#include "helper/rules/rule_file.h"
#include "tests/support/support.h"

using namespace coreshield;

namespace {

const char* const journalVersion2 =
    R"({"version":2,"protections":[{"cpus":[3],"cgroup":"/coreshield_3.slice","owner_uid":0,)"
    R"("persistent":true,"leases":[],"established":true,"changes":[)"
    R"({"kind":"thread","target":"/coreshield_3.slice/t","before":"/home","uid":1000,"pid":70,)"
    R"("tid":71,"start_ticks":5,"cpus":[3]}],"options":["redirect","slow-vmstat"],"by_rule":true}],)"
    R"("shared_changes":[],"affinities":{"disturbed":false,"reserved":[3],"threads":[)"
    R"({"tid":1,"start_ticks":9,"own":[0,1,2,3],"seen":[0,1,2]}]},)"
    R"("splits":[{"kind":"split","target":"/coreshield-split-70","before":"/home","uid":1000,)"
    R"("pid":70,"tid":0,"start_ticks":4,"cpus":[]}],)"
    R"("settings":[{"knob":{"kind":"irq","path":"/proc/irq/9/smp_affinity_list","label":"IRQ 9",)"
    R"("cpus":[]},"own":"0-3","seen":"0-3","written":"0-2","pending":true,"refusal":28}],)"
    R"("irqbalance":{"pid":80,"own":[1],"told":[1,3],"told_ns":6,"pending":true}})"
    "\n";

const char* const journalVersion3 =
    R"({"version":3,"protections":[{"cpus":[3],"slice":"/coreshield_3.slice","owner_uid":0,)"
    R"("persistent":false,"leases":[{"pid":60,"inode":61,"start_ticks":3}],"stage":"in-force",)"
    R"("options":["pinned"],"by_rule":false,"on_demand":true}],"workloads":[{"kind":"thread",)"
    R"("name":"71","process":{"pid":70,"inode":72,"start_ticks":5},"tid":71,"uid":1000,"cpus":[3],)"
    R"("cgroup":"/a/coreshield-cpus/workload-71","cgroup_id":9,"home":"/a","stage":"starting",)"
    R"("guard_only":false,"trial_ends_ns":8,"balancing":"needed"}],)"
    R"("holders":[{"cpus":[3],"held_by":"partition",)"
    R"("cgroup":"/a/coreshield-cpus","balanced":false}],"claims":[{"cgroup":"/a","id":7,)"
    R"("own_exclusive":[1],"holds":false,"enabled":true,"youngest_child":6}],)"
    R"("affinities":{"disturbed":false,"reserved":[3],"owed":[2]},"settings":[],)"
    R"("irqbalance":{"pid":0,"own":[],"told":[],"told_ns":0,"pending":false},)"
    R"("upgrade":{"moved":[],"leases":[]},"masks":[{"own":[0,1,2,3],"seen":[0,1],"given":[0,1,2],)"
    R"("confined":false,"threads":[[1,9],[5,10]]},{"own":[1],"seen":[1],"given":[],)"
    R"("confined":true,"threads":[[4,9]]}]})"
    "\n";

const char* const intrudersVersion1 =
    R"({"version":1,"intruders":[{"id":4,"pid":50,"name":"taskset","uid":1000,)"
    R"("executable":"/usr/bin/taskset","unit":"a.scope","target_pid":51,"target_tid":52,)"
    R"("target_name":"sleep","on_cpu":1,"asked":[2,3],"granted":[2],"outcome":"trimmed","count":6,)"
    R"("first_unix_ms":7,"last_unix_ms":8}],"complete":true,"requests_for_all_cpus":9,)"
    R"("lost_events":10,"why_unavailable":""})"
    "\n";

const char* const intrudersVersion2 =
    R"({"version":2,"intruders":[{"id":4,"pid":50,"name":"taskset","uid":1000,)"
    R"("executable":"/usr/bin/taskset","unit":"a.scope","target_pid":51,"target_tid":52,)"
    R"("target_name":"sleep","on_cpu":1,"asked":[2,3],"granted":[2],"outcome":"trimmed","count":6,)"
    R"("first_unix_ms":7,"last_unix_ms":8,"first_monotonic_ns":11,"last_monotonic_ns":12,)"
    R"("last_boot_ns":13}],"complete":true,"requests_for_all_cpus":9,"lost_events":10,)"
    R"("why_unavailable":""})"
    "\n";

const char* const rulesVersion1 = R"(version = 1
[[protect]]
cpus = "2-3"
options = ["redirect", "pinned", "performance", "shallow-idle", "slow-vmstat"]
[[admit]]
cpus = "3"
user = "alice"
executable = "/usr/bin/jackd"
thread = "audio"
)";

/// Other than its version, and keys that were added.
std::string changesIn(const std::string& before, const std::string& after) {
    std::string changes;
    for (const Json& step : Json::diff(Json::parse(before), Json::parse(after))) {
        changes += step["op"] == "add" || step["path"] == "/version" ? "" : step.dump();
    }
    return changes;
}

} // namespace

class FormatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void version1IntrudersOpenWhole() {
        const FakeRoot root;
        root.write("intruders", intrudersVersion1);
        IntruderLog::load(root.path() / "intruders").save(root.path() / "copy");
        QCOMPARE(changesIn(intrudersVersion1, readFile(root.path() / "copy")), "");
    }

    void version1IntrudersKeepTheirPlaceInTime() {
        const FakeRoot root;
        const std::uint64_t thenNs = monotonicNs() / 2;
        Json old = Json::parse(intrudersVersion1);
        old["intruders"][0]["last_unix_ms"] = unixNsAt(thenNs) / 1'000'000;
        root.write("intruders", old.dump());
        const Intruder row = IntruderLog::load(root.path() / "intruders").report().intruders.at(0);
        QVERIFY(std::abs(secondsOf(row.lastMonotonicNs) - secondsOf(thenNs)) < 1);
        QVERIFY(row.firstMonotonicNs < row.lastMonotonicNs && row.lastBootNs > thenNs / 2);
    }

    void version2IntrudersOpenWhole() {
        const FakeRoot root;
        root.write("intruders", intrudersVersion2);
        IntruderLog::load(root.path() / "intruders").save(root.path() / "copy");
        QCOMPARE(readFile(root.path() / "copy"), intrudersVersion2);
    }

    void version1RulesOpenWhole() {
        const auto rules = parseRules(rulesVersion1);
        QCOMPARE(rules.size(), 2U);
        QCOMPARE(rules[0].describe(),
                 "protect CPUs 2-3, with redirect, pinned, performance, shallow-idle, slow-vmstat");
        QCOMPARE(rules[1].describe(),
                 "admit the threads \"audio\" of /usr/bin/jackd, run by alice, to CPU 3");
    }

    void version2JournalOpensWhole() {
        const FakeRoot root;
        root.write("journal", journalVersion2);
        const Json journal = toJson(Journal::load(root.path() / "journal"));
        const auto init = Journal::load(root.path() / "journal").affinities.entries.at(0);
        QCOMPARE(std::tuple(init.startTicks, init.own.size(), init.given.size()),
                 std::tuple(9U, 4U, 3U));
        Json old = Json::parse(journalVersion2);
        old["settings"][0]["knob"]["inode"] = 0;
        QVERIFY(journal["settings"] == old["settings"] &&
                journal["irqbalance"] == old["irqbalance"]);
        QVERIFY(journal["protections"][0]["options"] == old["protections"][0]["options"]);
        QVERIFY(journal["protections"][0]["by_rule"] == true);
        QCOMPARE(
            journal["upgrade"]["moved"].dump(),
            R"([{"kind":"thread","target":"/coreshield_3.slice/t","before":"/home","uid":1000,"pid":70,"cpus":[3]},)"
            R"({"kind":"split","target":"/coreshield-split-70","before":"/home","uid":1000,"pid":70,"cpus":[]}])");
    }

    void version3JournalOpensWhole() {
        const FakeRoot root;
        root.write("journal", journalVersion3);
        Journal::load(root.path() / "journal").save(root.path() / "copy");
        QCOMPARE(readFile(root.path() / "copy"), journalVersion3);
    }

    void journalGrowsWithThreadsAndWithCpusButNotWithTheirProduct() {
        const FakeRoot root;
        const CpuSet all = CpuSet::fromKernel("0-127");
        Journal journal;
        for (Pid tid = 100'000; tid < 105'000; ++tid) {
            journal.affinities.entries.push_back(
                {tid, 10'000'000, all, all - CpuSet{3}, all - CpuSet{3}});
        }
        journal.save(root.path() / "journal");
        QVERIFY(file_size(root.path() / "journal") < 100'000);
        const auto last = Journal::load(root.path() / "journal").affinities.entries.at(4999);
        QCOMPARE(std::tuple(last.tid, last.own, last.seen),
                 std::tuple(104'999U, all, all - CpuSet{3}));
    }

    void newerOrBrokenJournalIsRefusedByName() {
        const FakeRoot root;
        const auto load = [&](std::string_view content) {
            root.write("journal", content);
            return errorOf([&] { Journal::load(root.path() / "journal"); });
        };
        QVERIFY(load(R"({"version":99})").contains("version 99, from a newer"));
        for (const char* broken : {"", "[]", "{}", R"({"version":2,"protections":{}})",
                                   R"({"version":3,"workloads":[{"kind":"?"}]})"}) {
            QVERIFY2(load(broken).contains("journal is damaged"), broken);
        }
        for (const char* number : {"4294967299", "-1", "3.5", "8e33", "true"}) {
            for (const char* pattern :
                 {R"({"version":%1})", R"({"version":2,"protections":[{"cpus":[%1]}]})",
                  R"({"version":2,"splits":[{"uid":%1}]})"}) {
                const QString text = QString(pattern).arg(number);
                QVERIFY2(load(text.toStdString()).contains("whole number"), qPrintable(text));
            }
        }
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            const QString error =
                load(dice.damaged(round % 2 == 0 ? journalVersion3 : journalVersion2));
            QVERIFY2(error.isEmpty() || error.contains("journal "), qPrintable(error));
        }
    }
};

QTEST_GUILESS_MAIN(FormatsTest)
#include "tst_formats.moc"
