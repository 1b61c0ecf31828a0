// Quieting on a folder that stands in for /proc and /sys. Only here is there a cpufreq to test.
#include "helper/protection/irqbalance_socket.h"
#include "helper/protection/quieting.h"
#include "system/knob_search.h"
#include "tests/support/support.h"

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

using Files = std::map<std::string, std::string>;

const char* const irq = "proc/irq/9/smp_affinity_list";
const char* const governor = "sys/devices/system/cpu/cpufreq/policy2/scaling_governor";

class Bench {
public:
    Bench() {
        kernel().root = root.path();
        for (const char* list : {"possible", "present", "online"}) {
            root.write(Path("sys/devices/system/cpu") / list, "0-3\n");
        }
        root.write("sys/devices/system/cpu/cpufreq/policy2/related_cpus", "2 3\n");
        for (const auto& [file, value] : original) {
            root.write(file, value + "\n");
        }
    }

    void apply(const CpuSet& cpus, const ProtectOptions& options = {}) {
        KnobTargets targets;
        targets.add(cpus, options);
        quieting.apply(targets, news);
    }

    std::string read(const char* file) const { return readValue(root.path() / file); }

    Files changed() const {
        Files files;
        for (const auto& [file, value] : original) {
            if (read(file.c_str()) != value) {
                files[file] = read(file.c_str());
            }
        }
        return files;
    }

    const Files original{{"proc/irq/default_smp_affinity", "f"},
                         {irq, "3"},
                         {"proc/irq/10/smp_affinity_list", "0-1"},
                         {"sys/devices/virtual/workqueue/cpumask", "e"},
                         {governor, "powersave"}};
    FakeRoot root;
    std::vector<Setting> ledger;
    std::vector<std::vector<Setting>> commits;
    Quieting quieting{ledger, [this] { commits.push_back(ledger); }};
    News news;
};

} // namespace

class QuietingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesOnlyTheDifferenceAndUndoesIt() {
        Bench bench;
        bench.apply({3}, {ProtectOption::Performance});
        const Files expected{{"proc/irq/default_smp_affinity", "7"},
                             {irq, "0-2"},
                             {"sys/devices/virtual/workqueue/cpumask", "6"},
                             {governor, "performance"}};
        QCOMPARE(bench.changed(), expected);
        const auto commits = bench.commits.size();
        bench.apply({3}, {ProtectOption::Performance});
        QCOMPARE(bench.commits.size(), commits);
        bench.apply({2});
        QCOMPARE(bench.read(irq), "3");
        QCOMPARE(bench.read(governor), "powersave");
        bench.apply({});
        QCOMPARE(bench.changed(), Files{});
        QVERIFY(bench.ledger.empty() && bench.news.events.empty());
    }

    void crashAmidTheWritesIsUndone() {
        Bench bench;
        bench.apply({3}, {ProtectOption::Performance});
        bench.root.write(governor, "powersave"); // As if that write had not been reached.
        bench.ledger = bench.commits.front();
        bench.apply({});
        QCOMPARE(bench.changed(), Files{});
    }

    void settingThatCannotBePutBackIsKeptForLater() {
        Bench bench;
        bench.apply({3}, {ProtectOption::Performance});
        bench.root.write(governor, ""); // As while its CPU is offline.
        bench.apply({});
        Health health;
        bench.quieting.report(health);
        QCOMPARE(health.troubles.size(), 1U);
        bench.root.write(governor, "performance");
        bench.apply({});
        QCOMPARE(bench.changed(), Files{});
        QVERIFY(bench.ledger.empty());
    }

    void othersValueIsTheOneToGoBackTo() {
        Bench bench;
        bench.apply({3}, {ProtectOption::Performance});
        bench.root.write(irq, "2-3");
        bench.apply({3}, {ProtectOption::Performance});
        QCOMPARE(bench.read(irq), "2");
        QCOMPARE(bench.news.events.size(), 1U);
        bench.root.write(governor, "schedutil");
        bench.apply({});
        const Files expected{{irq, "2-3"}, {governor, "schedutil"}};
        QCOMPARE(bench.changed(), expected);
    }

    void newIrqEndsWithTheMaskItWouldHaveHad() {
        Bench bench;
        bench.apply({3});
        bench.root.write("proc/irq/11/smp_affinity_list", "0-2");
        bench.root.write("proc/irq/12/smp_affinity_list", "3");
        bench.apply({3});
        QCOMPARE(bench.read("proc/irq/12/smp_affinity_list"), "0-2");
        QCOMPARE(bench.news.events.at(0).summary, "Moved IRQ 12 off CPU 3.");
        bench.apply({});
        QCOMPARE(bench.read("proc/irq/11/smp_affinity_list"), "0-3");
        QCOMPARE(bench.read("proc/irq/12/smp_affinity_list"), "3");
    }

    void turboIsTurnedOffByTheNarrowestSwitch() {
        Bench bench;
        const std::string cpu = "sys/devices/system/cpu/";
        QVERIFY(whyNot(ProtectOption::NoTurbo, {3}));
        std::string earlier;
        for (const auto& [name, on, off] : {std::tuple("cpufreq/boost", "1", "0"),
                                            {"intel_pstate/no_turbo", "0", "1"},
                                            {"cpufreq/policy2/boost", "1", "0"}}) {
            const std::string file = cpu + name;
            bench.root.write(file, on);
            QVERIFY(!whyNot(ProtectOption::NoTurbo, {3}));
            const std::string untouched = bench.read(earlier.empty() ? irq : earlier.c_str());
            bench.apply({3}, {ProtectOption::NoTurbo});
            QCOMPARE(bench.read(file.c_str()), off);
            QVERIFY(earlier.empty() || bench.read(earlier.c_str()) == untouched);
            bench.ledger = bench.commits.at(bench.commits.size() - 2); // As a crash would leave it.
            bench.apply({});
            QCOMPARE(bench.read(file.c_str()), on);
            earlier = file;
        }
    }

    void siblingStaysOutOfTheMasksWhileItIsOffline() {
        Bench bench;
        const char* online = "sys/devices/system/cpu/cpu2/online";
        for (const char* cpu : {"cpu2", "cpu3"}) {
            bench.root.write(Path("sys/devices/system/cpu") / cpu / "topology/thread_siblings_list",
                             "2-3");
        }
        QCOMPARE(whyNot(ProtectOption::OfflineSibling, {3}), "CPU 2 cannot go offline");
        bench.root.write(online, "1");
        QVERIFY(whyNot(ProtectOption::OfflineSibling, {2, 3}) &&
                !whyNot(ProtectOption::OfflineSibling, {3}));
        bench.apply({3}, {ProtectOption::OfflineSibling});
        bench.root.write("sys/devices/system/cpu/cpu3/topology/thread_siblings_list", "3");
        bench.apply({3}, {ProtectOption::OfflineSibling});
        QCOMPARE(bench.read(online) + " " + bench.read(irq), "0 0-1");
        bench.apply({});
        QCOMPARE(bench.read(online), "1");
        QCOMPARE(bench.changed(), Files{});
    }

    void nothingIsSentToATicklessCpuOrSteeredOnAnIpi() {
        Bench bench;
        bench.root.write("sys/devices/system/cpu/nohz_full", "2-3");
        bench.root.write("proc/irq/2/smp_affinity_list", "0-3");
        bench.root.write("sys/kernel/irq/2/actions", "IPI");
        bench.apply({3});
        QCOMPARE(bench.read(irq) + " " + bench.read("proc/irq/2/smp_affinity_list"), "0-1 0-3");
        QVERIFY(errorOf([] {
                    Machine::read().requireHousekeeping({0, 1}, {});
                }).contains("no housekeeping CPU"));
    }

    void fightOverTheGovernorIsGivenUp() {
        Bench bench;
        for (int round = 0; round < 5; ++round) {
            bench.root.write(governor, "powersave");
            bench.apply({3}, {ProtectOption::Performance});
            QCOMPARE(bench.read(governor), round < 4 ? "performance" : "powersave");
        }
        Health health;
        bench.quieting.report(health);
        QVERIFY(QString::fromStdString(health.troubles.at(0).text)
                    .contains("keeps changing the governor of CPUs 2-3"));
    }

    void backoffRestsAndThenTriesAgain() {
        Backoff backoff;
        const auto start = Backoff::Clock::now();
        const auto allows = [&](std::chrono::seconds time) {
            return backoff.allows("a", start + time);
        };
        QVERIFY(allows(0s) && allows(30s) && allows(59s) && allows(61s));
        QVERIFY(!allows(62s) && !allows(361s));
        QVERIFY(backoff.allows("b", start + 62s));
        QVERIFY(allows(362s));
    }

    void readsIrqbalancesAnswer() {
        const std::string answer = "SLEEP 10 IRQ 9 LOAD 0 DIFF 0 CLASS 1 BANNED 00000001,0000000c";
        const auto setup = IrqbalanceSetup::parse(answer + '\0').value_or(IrqbalanceSetup{});
        QCOMPARE(setup.interval, 10s);
        QCOMPARE(setup.banned, (CpuSet{2, 3, 32}));
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const std::string text = dice.damaged(answer);
            QVERIFY(!IrqbalanceSetup::parse(text) || text.find("BANNED") != std::string::npos);
        }
    }

    void hexMasksRoundTrip() {
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            CpuSet cpus;
            for (auto count = dice.below(6); count > 0; --count) {
                cpus.insert(dice.below(200));
            }
            QCOMPARE(CpuSet::fromHex(cpus.toHex()), cpus);
        }
    }
};

QTEST_GUILESS_MAIN(QuietingTest)
#include "tst_quieting.moc"
