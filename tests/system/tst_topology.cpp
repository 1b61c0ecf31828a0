// Sockets, caches and kinds of core; noise; and the core that is recommended.
#include "client/recommendation.h"
#include "tests/support/machines.h"

using namespace coreshield;

namespace {

Recommendation advice(const FakeMachine& machine, const NoiseByCpu& noise = {},
                      const CpuSet& taken = {}, const CpuSet& standing = {}) {
    return Recommendation::find(Topology::read(machine.path()), noise, taken, standing)
        .value_or(Recommendation{});
}

NoiseByCpu evenNoise(Cpu cpus, double events) {
    NoiseByCpu noise;
    for (Cpu cpu = 0; cpu < cpus; ++cpu) {
        noise[cpu].hardIrqs = events;
    }
    return noise;
}

} // namespace

class TopologyTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void severalCoresShareACacheWhereTheyCan() {
        FakeMachine machine;
        machine.addServer(1, 2, 4, 2);
        NoiseByCpu noise = evenNoise(16, 100);
        noise[1].hardIrqs = noise[7].hardIrqs = 0;
        noise[2].hardIrqs = 50;
        const auto find = [&](std::size_t count, const CpuSet& taken = {}) {
            return Recommendation::findCores(count, Topology::read(machine.path()), noise, taken)
                .toString();
        };
        QCOMPARE(find(2), "1-2,9-10");
        QCOMPARE(find(4), "4-7,12-15");
        QCOMPARE(find(4, {4}), "1-2,6-7,9-10,14-15");
        QVERIFY(errorOf([&] { find(8); }).startsWith("Too few whole cores"));
    }

    void serverWithFarSiblings() {
        FakeMachine machine;
        machine.addServer(2, 2, 2, 2);
        machine.setList("online", "0-6,8-13");
        const Topology topology = Topology::read(machine.path());
        QCOMPARE(topology.cores.size(), 7U);
        const Core& core = topology.cores.at(5);
        QCOMPARE(core.cpus, CpuSet({5, 13}));
        QCOMPARE(core.socket, 1);
        QVERIFY((core.outer == Cache{3, 32768, {4, 5, 12, 13}}) && core.inner.level == 0);
        QCOMPARE(topology.cores.back().cpus, CpuSet{6});
    }

    void hybridCoresAndTheirClusters() {
        FakeMachine machine;
        machine.addHybrid();
        const auto cores = Topology::read(machine.path()).cores;
        QCOMPARE(cores.at(0).kind, CoreKind::Performance);
        QCOMPARE(cores.back().kind, CoreKind::Efficiency);
        QVERIFY((cores.back().inner == Cache{2, 2048, {16, 17, 18, 19}}));
    }

    void sysfsThatSaysAlmostNothing() {
        FakeMachine machine;
        machine.setList("online", "1,70,1030");
        machine.setList("cpu70/topology/physical_package_id", "-1");
        machine.setList("cpu70/topology/thread_siblings_list", "(null)");
        const auto cores = Topology::read(machine.path()).cores;
        QCOMPARE(cores.size(), 3U);
        QVERIFY(cores[1].cpus == CpuSet{70} && cores[1].socket == 0 && cores[1].outer.level == 0);
        QCOMPARE(advice(machine).cpus, CpuSet{1030});
    }

    void recommendsAQuietPCoreWithoutTheBootCpu() {
        FakeMachine machine;
        machine.addHybrid();
        NoiseByCpu noise = evenNoise(20, 900);
        noise[0] = noise[1] = noise[19] = {}; // Quieter, but the boot CPU's and an E-core.
        noise[4].hardIrqs = noise[5].hardIrqs = 20;
        noise[6] = noise[7] = {.busy = 1}; // No events, but in use.
        const Recommendation best = advice(machine, noise);
        QCOMPARE(best.cpus, CpuSet({4, 5}));
        QCOMPARE(best.reason(), "It is among the quietest P-cores, and not the boot CPU. It has 40 "
                                "interrupts and switches a second.");
        QCOMPARE(advice(machine, noise, CpuSet::fromKernel("2-11")).cpus, CpuSet{19});

        machine.setList("isolated", "8-9");
        QCOMPARE(advice(machine, noise).cpus, CpuSet({8, 9}));
    }

    void adviceStandsUntilAnotherIsClearlyQuieter() {
        FakeMachine machine;
        machine.addServer(1, 1, 4, 1);
        NoiseByCpu noise = evenNoise(4, 500);
        noise[2].hardIrqs = 300;
        QCOMPARE(advice(machine, noise, {}, {3}).cpus, CpuSet{3});
        noise[2].hardIrqs = 100;
        QCOMPARE(advice(machine, noise, {}, {3}).cpus, CpuSet{2});
    }

    void twoThreadsOfOneCoreCanStillBeProtected() {
        FakeMachine machine;
        machine.addServer(1, 1, 1, 2);
        QCOMPARE(advice(machine).cpus, CpuSet{1});
        QVERIFY(advice(machine).reason().starts_with("No whole core"));
        QCOMPARE(Machine::read(machine.path()).protectable({1}, {}), CpuSet{1});
        QVERIFY(advice(machine, {}, {1}).cpus.empty());

        FakeMachine larger;
        larger.addServer(1, 1, 2, 2);
        QCOMPARE(Machine::read(larger.path()).protectable({1}, {}), CpuSet({1, 3}));
    }

    void busyShareSurvivesIdleGoingBackwards() {
        const FakeRoot root;
        root.write("proc/interrupts", "CPU0 CPU2\nLOC: 5 5 Local timer interrupts\n");
        root.write("proc/softirqs", "CPU0 CPU2\nRCU: 1 1\n");
        root.write("proc/stat",
                   "cpu  9 9 9 9 9 9 9 9\ncpu0 10 0 0 100 0 0 0 0\ncpu2 10 0 0 100 0 0 0 0\n");
        NoiseMeter meter(root.path());
        root.write("proc/interrupts", "CPU0 CPU2\nLOC: 5 9 Local timer interrupts\n");
        root.write("proc/stat", "cpu0 20 0 10 150 10 0 0 0\ncpu2 15 0 0 99 0 0 0 0\n");
        const NoiseByCpu noise = meter.read({0, 2});
        QCOMPARE(noise.at(0).busy, 0.25);
        QCOMPARE(noise.at(2).busy, 1.0);
        QVERIFY(noise.at(0).eventsPerSecond() == 0 && noise.at(2).hardIrqs > 0);
    }

    void damagedStatYieldsOnlyItsOwnCpus() {
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            QVERIFY(parseCpuTicks(
                        dice.damaged("cpu  1 2 3 4 5 6 7 8\ncpu0 1 2 3 4 5 6 7 8 9\nintr 5\n"))
                        .size() <= 2);
        }
    }
};

QTEST_APPLESS_MAIN(TopologyTest)
#include "tst_topology.moc"
