#include "system/machine.h"
#include "tests/support/support.h"

#include <set>

using namespace coreshield;

class CpuSetTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void acceptsWhatPeopleType() {
        const std::vector<std::pair<const char*, const char*>> cases{{"5,1,1-2", "1-2,5"},
                                                                     {" 1, 2 5 ", "1-2,5"},
                                                                     {",1,,2,5,", "1-2,5"},
                                                                     {"0-10:2", "0,2,4,6,8,10"},
                                                                     {"1-10:2/4", "1-2,5-6,9-10"},
                                                                     {"N", "15"},
                                                                     {"12-N", "12-15"},
                                                                     {"all", "0-15"},
                                                                     {"ALL", "0-15"},
                                                                     {"010", "10"},
                                                                     {"all:1/8", "0,8"},
                                                                     {"0-7,^3", "0-2,4-7"},
                                                                     {"0-7,!3", "0-2,4-7"},
                                                                     {"^3-6 0-7", "0-2,7"},
                                                                     {"all,^0-13", "14-15"},
                                                                     {"0x0c", "2-3"},
                                                                     {" 0XaA\n", "1,3,5,7"},
                                                                     {"0x0,00008000", "15"},
                                                                     {"3\r\n", "3"}};
        for (const auto& [typed, meant] : cases) {
            QCOMPARE(CpuSet::parse(typed, 15).toString(), meant);
        }
    }

    void errorNamesThePieceAndTheRange() {
        for (const QString piece :
             {"7-3", "0-16", "-1", "1x", "4294967297", "1-", "1--2", "0x3", "+1", "3:2", "0-7:0",
              "0-7:3/2", "0-7:1/0", "0-7:", "1.5", "^", "^^1", "^16", "1^3"}) {
            const QString error = errorOf([&] { CpuSet::parse("2," + piece.toStdString(), 15); });
            QVERIFY2(error.contains('"' + piece + '"') && error.contains("0 to 15"),
                     qPrintable(piece + ": " + error));
        }
        for (const auto& [typed, words] : {std::pair("^3", "all,^3"),
                                           {"3,!2-3", "leaves no CPU"},
                                           {"0x", "not a mask"},
                                           {"0x0c,5", "mixed with a list"},
                                           {"0x0g", "not a mask"},
                                           {"0x10000", "\"0x10000\" is out of range"}}) {
            QVERIFY2(errorOf([&, typed = typed] { CpuSet::parse(typed, 15); }).contains(words),
                     typed);
        }
        for (const char* blank : {"", " , ", "0x00"}) {
            QVERIFY(errorOf([&] { CpuSet::parse(blank, 15); }).contains("empty"));
        }
    }

    void maskAndExclusionMeanWhatThePlainListDoes() {
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            const CpuSet cpus{dice.below(200), dice.below(200), dice.below(200)};
            const CpuSet others = CpuSet::parse("all", 199) - cpus;
            std::string mask = "0x" + cpus.toHex();
            QCOMPARE(CpuSet::parse(mask, 199), cpus);
            std::erase(mask, ',');
            QCOMPARE(CpuSet::parse(mask, 199), cpus);
            const QString excluded =
                "all,^" + QString::fromStdString(others.toString()).replace(",", ",!");
            QCOMPARE(CpuSet::parse(excluded.toStdString(), 199), cpus);
        }
    }

    void kernelListsMayBeBlank() {
        QVERIFY(CpuSet::fromKernel("\n").empty());
        QVERIFY(CpuSet::fromKernel("  (null)\n").empty());
        QCOMPARE(CpuSet::fromKernel("63-64,1024\n").list(), (std::vector<Cpu>{63, 64, 1024}));
    }

    void agreesWithStdSetAndSurvivesPrinting() {
        Dice dice;
        for (int round = 0; round < 500; ++round) {
            const Cpu range = round % 2 == 0 ? 130 : CpuSet::capacity;
            std::array<std::set<Cpu>, 2> plain;
            std::array<CpuSet, 2> sets;
            for (auto count = 2 + dice.below(100); count > 0; --count) {
                const Cpu cpu = dice.below(range);
                plain.at(count % 2).insert(cpu);
                sets.at(count % 2).insert(cpu);
            }
            const auto expected = [&](auto operation) {
                std::vector<Cpu> result;
                operation(plain[0], plain[1], std::back_inserter(result));
                return CpuSet::fromList(result);
            };
            QCOMPARE(sets[0] | sets[1], expected(std::ranges::set_union));
            QCOMPARE(sets[0] & sets[1], expected(std::ranges::set_intersection));
            QCOMPARE(sets[0] - sets[1], expected(std::ranges::set_difference));
            QCOMPARE(sets[0].size(), plain[0].size());
            QCOMPARE(CpuSet::parse(sets[0].toString(), range - 1), sets[0]);
        }
    }

    void anyTextGivesAValidSetOrAUsageError() {
        Dice dice;
        int accepted = 0;
        for (int round = 0; round < 5000; ++round) {
            const auto text = dice.text("0119--,:/ Nal", 8);
            const auto result = attempt([&] { return CpuSet::parse(text, 15); });
            if (const Error* error = result.error()) {
                QCOMPARE(error->kind(), ErrorKind::InvalidArgument);
            } else {
                QVERIFY(result.value().list().back() <= 15);
                ++accepted;
            }
        }
        QVERIFY(accepted > 100);
    }

    void machineRefusesByName() {
        const FakeRoot root;
        root.write("sys/devices/system/cpu/present", "1-4,70-71\n");
        root.write("sys/devices/system/cpu/online", "1-3,70-71\n");
        root.write("sys/devices/system/cpu/isolated", "70\n");
        root.write("sys/devices/system/cpu/nohz_full", "(null)\n");
        root.write("sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "1,71\n");
        const Machine machine = Machine::read(root.path());

        QCOMPARE(machine.parseCpus("N"), CpuSet{71});
        QVERIFY(errorOf([&] { machine.parseCpus("3-4"); }).startsWith("CPU 4 is offline"));
        QVERIFY(errorOf([&] { machine.parseCpus("0"); }).contains("no CPU 0"));
        QCOMPARE(machine.wholeCores({1, 2}), (CpuSet{1, 2, 71}));
        QCOMPARE(errorOf([&] { machine.requireHousekeeping({1, 2}, {71}); }), "");
        QVERIFY(
            errorOf([&] { machine.requireHousekeeping({1, 2, 3}, {71}); }).contains("CPUs 1-3"));
    }
};

QTEST_GUILESS_MAIN(CpuSetTest)
#include "tst_cpu_set.moc"
