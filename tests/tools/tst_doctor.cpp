// The doctor, on machines that are not at hand.
#include "base/json.h"
#include "base/text.h"
#include "tests/support/machines.h"
#include "tools/doctor/boot_parameters.h"
#include "tools/doctor/diagnosis.h"

#include <QRegularExpression>
#include <fmt/format.h>
#include <sys/stat.h>

using namespace coreshield;
using namespace coreshield::doctor;

namespace {

/// A sound kernel with no boot parameters, up for 100 s.
class Examined : public FakeMachine {
public:
    Examined() {
        setList("isolated", "");
        setList("nohz_full", "(null)");
        writeAll({{"proc/cmdline", "root=UUID=secret quiet"},
                  {"proc/cpuinfo", "flags : fpu"},
                  {"proc/uptime", "100.00 5.00"},
                  {"proc/interrupts", "  CPU0\n"},
                  {"proc/stat", "cpu0 1 0 1 9 0 0 0 0 0 0"},
                  {"proc/2/comm", "kthreadd"},
                  {"proc/irq/default_smp_affinity", "ffffffff"},
                  {"proc/sys/kernel/osrelease", "6.12.0"},
                  {"proc/sys/kernel/ftrace_enabled", "1"},
                  {"proc/sys/kernel/sched_rt_runtime_us", "-1"},
                  {"sys/kernel/btf/vmlinux", ""},
                  {"sys/fs/cgroup/cgroup.controllers", "cpuset cpu"}});
        setClocks("tsc", "tsc hpet");
    }

    void writeAll(std::initializer_list<std::pair<std::string, std::string>> files) const {
        for (const auto& [file, content] : files) {
            write(file, content + "\n");
        }
    }

    void setClocks(const char* current, const char* available) const {
        write("sys/devices/system/clocksource/clocksource0/current_clocksource", current);
        write("sys/devices/system/clocksource/clocksource0/available_clocksource", available);
    }

    void addHyperV(const char* channels) const {
        setClocks("hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page acpi_pm");
        writeAll({{"proc/interrupts",
                   " CPU0 CPU1 CPU2 CPU3\nHYP: 9000 0 0 4000  Hypervisor callback interrupts\n"
                   "HRE: 0 0 0 100  Hyper-V reenlightenment interrupts\nHVS: 25000 0 0 25000  "
                   "Hyper-V stimer0 interrupts"},
                  {"sys/bus/vmbus/devices/0a-1/class_id", "{f8615163-df3e-46c5-913f-f2d2f965ed0e}"},
                  {"sys/bus/vmbus/devices/0a-1/channel_vp_mapping", channels}});
    }

    Diagnosis of(const std::optional<std::string>& cpus = {}) const {
        return Diagnosis::of(path(), cpus);
    }
};

/// "high: summary | evidence | fix"; empty if there is none.
QString told(const Diagnosis& diagnosis, const char* id) {
    const auto found = std::ranges::find(diagnosis.findings, id, &Finding::id);
    return found == diagnosis.findings.end()
               ? QString()
               : QString::fromStdString(fmt::format("{}: {} | {} | {}", nameOf(found->severity),
                                                    found->summary, found->evidence, found->fix));
}

} // namespace

#define TELLS(diagnosis, id, pattern)                                                              \
    QVERIFY2(told(diagnosis, id).contains(QRegularExpression(pattern)),                            \
             qPrintable(told(diagnosis, id)))

class DoctorTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anEarlierAuditRuleCanExemptCalls() {
        Examined machine;
        machine.addServer(1, 1, 4, 1);
        QCOMPARE(told(machine.of(), "audit-unread"), "");
        machine.write("proc/700/comm", "auditd\n");
        QVERIFY(told(machine.of(), "audit-unread").contains("doctor --audit"));

        const AuditRule ioctls{
            .text = "ioctls", .list = "exit", .arch = "b64", .calls = {"ioctl", "execve"}};
        AuditRule never{.list = "exit", .records = false, .calls = {"ioctl"}};
        const auto worst = [&](const std::vector<AuditRule>& rules) {
            const Diagnosis diagnosis =
                Diagnosis::of(machine.path(), "3", AuditRules{true, false, rules});
            return std::string(nameOf(diagnosis.audit.value_or(AuditCost{}).rules.at(0).match));
        };
        QCOMPARE(worst({ioctls, never}), "frequent-calls");
        QCOMPARE(worst({never, ioctls}), "starts");
        QCOMPARE(worst({{.list = "exit", .arch = "b32", .calls = {"all"}}}), "rare-calls");
        never.arch = "b32";
        QCOMPARE(worst({never, ioctls}), "frequent-calls");
        never = {.list = "exit", .records = false, .calls = {"all"}, .isNarrowed = true};
        QCOMPARE(worst({never, ioctls}), "frequent-calls");
    }

    void commandLines_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("isolated");
        QTest::addColumn<QString>("tickless");
        QTest::addColumn<QString>("id");
        QTest::addColumn<QString>("pattern");
        const auto row = [](const char* line, const char* isolated, const char* tickless,
                            const char* id, const char* pattern) {
            QTest::addRow("%s", line) << line << isolated << tickless << id << pattern;
        };
        row("isolcpus=managed_irq,2-3", "", "", "isolcpus", "^info.*managed_irq for CPUs 2-3");
        row("isolcpus=2 isolcpus=managed_irq,domain,2-3", "2", "", "isolcpus",
            "^medium.*managed_irq for no CPU");
        row("isolcpus=managed_irq,5", "", "", "isolcpus", "^low.*with isolcpus=managed_irq,2,5 ");
        row("isolcpus=nohz,domain,2-3", "2-3", "2-3", "isolcpus-domain",
            "managed_irq,2-3 nohz_full=2-3,");
        row("isolcpus=2", "2", "", "isolcpus",
            "^low.*managed_irq for no CPU.*with isolcpus=managed_irq,2 ");
        row("isolcpus=2-3", "2-3", "", "isolcpus-domain",
            "^low.*with isolcpus=domain,3 isolcpus=managed_irq,2-3 ");
        row("isolcpus=managed_irq,domain,2-3", "2-3", "", "isolcpus",
            "^info.*managed_irq for CPUs 2-3");
        row("isolcpus=2-16", "", "", "isolcpus",
            "^medium.*isolcpus=2-16 is no list.*0 to 15.*ignores all");
        row("isolcpus=2-10:2", "", "", "isolcpus", "^medium.*ignores all");
        row("isolcpus=2-7,^3", "", "", "isolcpus", "^medium.*ignores all");
        row("isolcpus=0x0c", "", "", "isolcpus", "^medium.*ignores all");
        row("isolcpus=all", "", "", "isolcpus", "^medium.*ignores all");
        row("isolcpus=2 isolcpus=3", "2", "", "isolcpus",
            "^medium.*isolcpus=2 wins over isolcpus=3");
        row("nohz_full=3 nohz_full=2", "", "3", "nohz-full",
            "^high.*nohz_full=3 wins over nohz_full=2");
        row("rcu_nocbs=2 rcu_nocbs=3", "", "", "rcu-nocbs",
            "^medium.*rcu_nocbs=3 wins over rcu_nocbs=2");
        row("irqaffinity=0 irqaffinity=1-2", "", "", "irqaffinity",
            "^medium.*irqaffinity=1-2 wins over irqaffinity=0");
        row("nohz_full=2-3", "", "2-3", "rcu-nocbs", "^info.*In effect: CPUs 2-3");
        row("nohz-full=2", "", "2", "nohz-full",
            "^info.*Requested: nohz-full=2. In effect: CPU 2. ");
        row("isolcpus=\"2 3\" quiet", "2-3", "", "isolcpus-domain", "domain, for CPUs 2-3");
        row("isolcpus=nohz,domain,2", "2", "2", "nohz-full", "^info.*Requested: isolcpus=nohz");
        row("isolcpus=managed_irq,2 isolcpus=domain,2", "2", "", "isolcpus", "^info");
        row("-- isolcpus=2", "", "", "isolcpus", "^medium.*goes to init");
    }

    void commandLines() {
        QFETCH(QString, line);
        QFETCH(QString, isolated);
        QFETCH(QString, tickless);
        QFETCH(QString, id);
        QFETCH(QString, pattern);
        const auto asked = BootParameters::parse(line.toStdString(), 15);
        QCOMPARE(asked.isolcpus.cpus.toString(), isolated.toStdString());
        QCOMPARE(asked.nohzFull.cpus.toString(), tickless.toStdString());
        Examined machine;
        machine.addServer(1, 1, 16, 1);
        machine.write("proc/cmdline", line.toStdString());
        machine.setList("isolated", isolated.toStdString());
        machine.setList("nohz_full", tickless.toStdString());
        TELLS(machine.of("2"), qPrintable(id), pattern);
    }

    void anyCommandLineParses() {
        const std::array pieces{"isolcpus=", "nohz_full=", "rcu-nocbs", " ", "\"", "--",
                                "domain,",   "nohz,",      "2",         "-", "N",  ":",
                                "/",         ",",          "\x1b",      "99"};
        Dice dice;
        std::size_t isolating = 0;
        for (int round = 0; round < 5000; ++round) {
            std::string line;
            for (auto count = dice.below(8); count > 0; --count) {
                line += pieces.at(dice.below(pieces.size()));
            }
            const CpuRequest request = BootParameters::parse(line, 15).isolcpus;
            QVERIFY(CpuSet::fromKernel("0-15").includes(request.cpus) &&
                    printable(request.written, 9999) == request.written);
            QVERIFY(BootParameters::parse("-- " + line, 15).isolcpus.cpus.empty());
            isolating += request.cpus.empty() ? 0U : 1U;
        }
        QVERIFY(isolating > 0);
    }

    void hybridLaptop() {
        Examined laptop;
        laptop.addHybrid();
        const std::string cpu = "sys/devices/system/cpu/cpu12/";
        laptop.writeAll({{cpu + "cpufreq/scaling_governor", "powersave"},
                         {cpu + "cpuidle/state1/latency", "1"},
                         {cpu + "cpuidle/state2/latency", "220"},
                         {cpu + "cpuidle/state2/name", "C6"},
                         {cpu + "cpuidle/state3/latency", "680"},
                         {cpu + "cpuidle/state3/disable", "1"},
                         {cpu + "thermal_throttle/package_throttle_count", "1200"},
                         {"sys/devices/system/cpu/intel_pstate/no_turbo", "0"},
                         {"sys/class/power_supply/BAT0/type", "Battery"},
                         {"sys/class/power_supply/BAT0/status", "Discharging"},
                         {"sys/kernel/security/lockdown", "none [integrity] confidentiality"}});
        const Diagnosis slow = laptop.of("12");
        TELLS(slow, "slow-core", "Choose from CPUs 2-11");
        TELLS(slow, "governor", "powersave.*--performance");
        TELLS(slow, "idle-states", "220 µs.*C6");
        TELLS(slow, "thermal", "1,200 of the package");
        TELLS(slow, "turbo", "intel_pstate/no_turbo is 0.*--no-turbo");
        TELLS(slow, "battery", "^high.*BAT0");
        TELLS(slow, "lockdown", "^info");
        QVERIFY(std::ranges::is_sorted(slow.findings, {}, &Finding::severity) &&
                slow.missing.empty());
        TELLS(laptop.of("3"), "smt-sibling", "shared with CPU 2.*protect 2-3");
        QCOMPARE(laptop.of("3").bootParameters, "isolcpus=managed_irq,2-3 nohz_full=2-3");

        laptop.writeAll({{cpu + "power/pm_qos_resume_latency_us", "2"},
                         {"sys/class/power_supply/BAT0/scope", "Device"}});
        QCOMPARE(told(laptop.of("12"), "idle-states") + told(laptop.of("12"), "battery"), "");
        const Diagnosis best = laptop.of();
        QCOMPARE(best.cpus, CpuSet({10, 11}));
        QCOMPARE(told(best, "slow-core") + told(best, "smt-sibling") + told(best, "hypervisor"),
                 "");
    }

    void ownedButSlow() {
        Examined machine;
        machine.addServer(1, 1, 2, 2); // CPUs 1 and 3 share a core.
        const std::string clock = "sys/devices/system/cpu/cpu3/cpufreq/";
        const char* counts = " CPU0 CPU1 CPU2 CPU3\nLOC: 1 1 1 1";
        machine.writeAll(
            {{"earlier/proc/uptime", "99.00 1"},
             {"earlier/proc/interrupts", counts},
             {"proc/interrupts", counts},
             {"earlier/proc/stat", "cpu1 0 0 0 0 0 0 0 0 0 0\ncpu3 0 0 0 0 0 0 0 0 0 0"},
             {"proc/stat", "cpu1 5 0 0 95 0 0 0 0 0 0\ncpu3 5 0 0 95 0 0 0 0 0 0"},
             {clock + "cpuinfo_max_freq", "5000000"},
             {clock + "scaling_max_freq", "5000000"},
             {clock + "scaling_cur_freq", "800000"}});
        QCOMPARE(told(machine.of("3"), "frequency") + told(machine.of("3"), "busy-sibling"),
                 ""); // It idles.

        machine.write("proc/stat", "cpu1 70 0 0 30 0 0 0 0 0 0\ncpu3 100 0 0 0 0 0 0 0 0 0");
        TELLS(machine.of("3"), "frequency", "running at only 0.80 GHz.*can reach 5.00 GHz");
        TELLS(machine.of("3"), "busy-sibling",
              "^high: CPU 3: slowed by CPU 1.*70%.*offline-sibling");
        QCOMPARE(told(machine.of("1,3"), "busy-sibling"), "");
        machine.setList("nohz_full", "3");
        QCOMPARE(told(machine.of("3"), "frequency"), "");
        machine.write(clock + "scaling_max_freq", "1200000");
        TELLS(machine.of("3"), "frequency", "limited to 1.20 GHz");
        machine.write("sys/devices/system/cpu/intel_pstate/no_turbo",
                      "1"); // That is then its limit.
        QCOMPARE(told(machine.of("3"), "frequency"), "");

        for (const auto& [count, pattern] :
             {std::pair(0U, "^$"), {2, "^medium.*: 2\\."}, {60, "^high.*: 60\\."}}) {
            Diagnosis found = machine.of("3");
            found.addSmis({count, 60'000'000'000});
            TELLS(found, "smi", pattern);
        }
    }

    void featuresAreOnlyClaimedIfTheyWereTried() {
        Examined machine;
        machine.addServer(1, 1, 2, 1);
        TELLS(machine.of(), "features", "^info.*was not tried");
        TELLS(Diagnosis::of(machine.path(), {}, {}, FeatureTrial{}), "features", "^info.*all work");
        const FeatureTrial refused{{{feature::shield, "It needs fentry.", "Do without."}}};
        TELLS(Diagnosis::of(machine.path(), {}, {}, refused), "features",
              "^medium.*It needs fentry.*Do without");
    }

    void serverWithOfflineCpus() {
        Examined server;
        server.addServer(2, 1, 20, 2);
        server.setList("online", "0-37,40-77");
        server.setClocks("hpet", "hpet acpi_pm");
        server.writeAll({{"proc/interrupts", " CPU0 CPU37 CPU77\n 90: 0 5000 0 PCI-MSI 1-edge  "
                                             "eth0-rx\n 91: 0 800 0 PCI-MSI 2-edge  moved"},
                         {"proc/irq/90/effective_affinity_list", "37"},
                         {"proc/irq/91/effective_affinity_list", "0"},
                         {"proc/irq/92/effective_affinity_list", "77"},
                         {"sys/kernel/irq/92/actions", "nvme0q4"},
                         {"proc/700/comm", "irqbalance"},
                         {"proc/sys/kernel/sched_rt_runtime_us", "950000"},
                         {"proc/sys/kernel/sched_rt_period_us", "1000000"},
                         {"proc/sys/kernel/osrelease", "6.1.0"},
                         {"sys/fs/cgroup/cpuset/cpuset.cpus", "0-37"}});
        QCOMPARE(server.of().cpus, CpuSet({36, 76})); // The last core has the network's IRQ.
        const Diagnosis loud = server.of("37,77");
        TELLS(
            loud, "device-irqs",
            R"(^high.*since boot: IRQ 90 \(eth0-rx\), 50 a second\. .*fire: IRQ 92 \(nvme0q4\)\. )");
        TELLS(loud, "irqbalance", "BANNED_CPULIST=37,77");
        TELLS(loud, "offline-cpus", "38-39,78-79");
        TELLS(loud, "clocksource", "^high.*tsc=reliable");
        TELLS(loud, "rt-throttling", "50.0 ms in every 1.00 s");
        TELLS(loud, "cgroup", "^medium.*v1");
        QCOMPARE(told(loud, "irqaffinity"), ""); // It adds nothing to protection.
        QVERIFY(errorOf([&] { server.of("38"); }).contains("CPU 38 is offline"));
        QVERIFY(errorOf([&] { server.of("0-37,40-77"); }).contains("housekeeping"));
    }

    void severityOfADeviceFollowsItsRate() {
        Examined machine;
        machine.addServer(1, 1, 2, 1);
        machine.writeAll(
            {{"proc/uptime", "864000.00 5.00"}, {"proc/irq/8/smp_affinity_list", "1"}});
        for (const auto& [count, pattern] : {std::pair(1, "^low.*<0.1 a second"),
                                             {864'000, "^medium.*, 1.0 a second"},
                                             {8'640'000, "^high.*, 10 a second"}}) {
            machine.write("proc/interrupts",
                          fmt::format(" CPU0 CPU1\n 8: 0 {} IO-APIC 8-edge rtc0\n", count));
            TELLS(machine.of("1"), "device-irqs", pattern);
        }
    }

    void theFloorIsWhatNoSettingRemoves() {
        Examined guest;
        guest.addServer(1, 1, 4, 1);
        guest.addHyperV("14:0\n21:3");
        const Diagnosis stock = guest.of("3");
        TELLS(stock, "hypervisor", "under Hyper-V");
        TELLS(stock, "hypervisor-floor",
              "floor is 1.0 interrupts.*HRE, 1.0 a second. Yours to fix: HVS, 250 a "
              "second.*nohz_full.*HYP, 40 a second");
        TELLS(
            stock, "vmbus",
            R"(channel 21 \(network\) on CPU 3\. .*echo 0 . sudo tee /sys/bus/vmbus/devices/0a-1/channels/21/cpu)");
        TELLS(stock, "steal", "not reported");

        guest.addHyperV("14:0\n21:1");
        guest.setList("nohz_full", "3");
        guest.writeAll({{"earlier/proc/uptime", "98.00 1"},
                        {"earlier/proc/interrupts",
                         " CPU0 CPU1 CPU2 CPU3\nHYP: 0 0 0 3996\nHRE: 0 0 0 100\nHVS: 0 0 0 24998"},
                        {"earlier/proc/stat", "cpu3 0 0 0 0 0 0 0 50 0 0"},
                        {"proc/stat", "cpu3 0 0 0 0 0 0 0 60 0 0"}});
        const Diagnosis tuned = guest.of("3");
        TELLS(
            tuned, "hypervisor-floor",
            R"(floor is 3.0 interrupts.*over 2.00 s: HYP, 2.0 a second; HVS, 1.0 a second\. \| $)");
        TELLS(tuned, "steal", "^high.*5.00%");
        QCOMPARE(told(tuned, "vmbus"), "");
    }

    void hypervisorsAreToldApart() {
        using Sign = std::tuple<const char*, const char*, Hypervisor>;
        for (const auto& [file, text, hypervisor] :
             {Sign{"proc/interrupts", " CPU0 CPU1\nHYP: 5 5  Hypervisor callback interrupts",
                   Hypervisor::None},
              Sign{"sys/class/dmi/id/sys_vendor", "Microsoft Corporation",
                   Hypervisor::None}, // A Surface.
              Sign{"sys/class/dmi/id/sys_vendor", "VMware, Inc.", Hypervisor::Vmware},
              Sign{"proc/stat", "cpu1 1 0 1 9 0 0 0 3000 0 0", Hypervisor::Other},
              Sign{"sys/hypervisor/type", "xen", Hypervisor::Xen},
              Sign{"sys/devices/system/clocksource/clocksource0/available_clocksource",
                   "tsc kvm-clock", Hypervisor::Kvm},
              Sign{"proc/cpuinfo", "flags : fpu hypervisor lm", Hypervisor::Other}}) {
            Examined machine;
            machine.addServer(1, 1, 2, 1);
            machine.write(file, text);
            QCOMPARE(machine.of().hypervisor, hypervisor);
        }
    }

    void whatIsSetApartStaysSoAndNothingElseCountsAsOffloaded() {
        Examined machine;
        machine.addServer(1, 1, 4, 2);
        machine.setList("nohz_full", "3,7");
        machine.writeAll({{"proc/cmdline", "nohz_full=3,7"}, {"proc/15/comm", "rcuos/0"}});
        TELLS(machine.of("2"), "rcu-nocbs", "^medium.*In effect: CPUs 3,7");
        QCOMPARE(machine.of("2").bootParameters, "isolcpus=managed_irq,2-3,6-7 nohz_full=2-3,6-7");
        TELLS(machine.of("4"), "boot-cpu", "shares a core");
        machine.write("proc/cmdline", "rcu_nocbs=2-8");
        TELLS(machine.of("1"), "rcu-nocbs", "^low.*In effect: CPUs 0-7.*for all CPUs");
    }

    void aTickIsNeitherADeviceNorTheFloor() {
        Examined xen;
        xen.addServer(1, 1, 2, 1);
        xen.setList("nohz_full", "1");
        xen.writeAll({{"sys/hypervisor/type", "xen"},
                      {"proc/irq/54/smp_affinity_list", "1"},
                      {"proc/irq/55/smp_affinity_list", "1"},
                      {"proc/interrupts", " CPU0 CPU1\n54: 0 25000 xen-percpu -virq timer1\n55: 0 "
                                          "900 xen-percpu -ipi resched1\nHYP: 0 25900"}});
        QCOMPARE(told(xen.of(), "device-irqs"), "");
        TELLS(xen.of(), "hypervisor-floor",
              "floor is 0 .*timer1, 250 a second, as the tick has not stopped");
    }

    void wsl2() {
        Examined guest;
        guest.addServer(1, 1, 4, 1);
        guest.addHyperV("14:0");
        guest.writeAll({{"proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2"},
                        {"proc/cmdline", "nohz_full=3"}});
        std::filesystem::remove(guest.path() / "sys/devices/system/cpu/nohz_full");
        const Diagnosis found = guest.of("3");
        TELLS(found, "hypervisor", "under WSL2");
        TELLS(found, "nohz-full", "Requested: nohz_full=3. In effect: no CPU.*CONFIG_NO_HZ_FULL");
        TELLS(found, "rcu-nocbs", "^medium.*wslconfig");
        TELLS(found, "kernel-version", "^high.*6.1 or later");
        QVERIFY(found.bootParameters.find("nohz_full") == std::string::npos &&
                found.bootAdvice().find(".wslconfig") != std::string::npos);
    }

    void arm64() {
        Examined board;
        board.addServer(1, 1, 4, 1);
        board.setClocks("arch_sys_counter", "arch_sys_counter");
        for (int cpu = 0; cpu < 4; ++cpu) {
            board.write(fmt::format("sys/devices/system/cpu/cpu{}/cpu_capacity", cpu),
                        cpu < 3 ? "446" : "1024");
        }
        board.writeAll({{"proc/interrupts",
                         " CPU0 CPU1 CPU2 CPU3\n 11: 9 9 25000 9 GICv3  30 Level     "
                         "arch_timer\nIPI0:2768808080 1 1 1  Rescheduling interrupts\nErr: 0"},
                        {"proc/irq/11/smp_affinity_list", "0-3"},
                        {"sys/kernel/irq/11/actions", "arch_timer"}});
        const Diagnosis little = board.of("2");
        TELLS(little, "slow-core", "Choose from CPU 3");
        QCOMPARE(told(little, "device-irqs") + told(little, "clocksource"),
                 ""); // The tick is no device.
    }

    void recommendedCorePassesTheChecks() {
        Examined board;
        board.addServer(1, 1, 3, 1);
        board.write("proc/interrupts",
                    " CPU0 CPU1 CPU2\n 11: 900 200 400 GICv3 30 Level arch_timer\n");
        using Board = std::tuple<std::array<int, 3>, const char*, Cpu>;
        for (const auto& [capacities, isolated, best] :
             {Board{{280, 280, 1024}, "", 2}, Board{{280, 280, 1024}, "1", 2},
              Board{{1024, 280, 280}, "", 1}, Board{{1024, 280, 760}, "", 2}}) {
            for (std::size_t cpu = 0; cpu < capacities.size(); ++cpu) {
                board.write(fmt::format("sys/devices/system/cpu/cpu{}/cpu_capacity", cpu),
                            std::to_string(capacities.at(cpu)));
            }
            board.setList("isolated", isolated);
            const Diagnosis found = board.of();
            QCOMPARE(found.cpus, CpuSet{best});
            QCOMPARE(told(found, "slow-core") + told(found, "boot-cpu"), "");
        }
    }

    void firstCpuIsTheBootCpuWhereThereIsNoCpu0() {
        Examined machine;
        machine.addServer(1, 1, 4, 1);
        machine.setList("online", "2-3");
        machine.setList("present", "2-3");
        machine.write("proc/interrupts", " CPU2 CPU3\nLOC: 100 90000 Local timer interrupts\n");
        QCOMPARE(machine.of().cpus, CpuSet{3});
        TELLS(machine.of("2"), "boot-cpu", "CPU 2 is the boot CPU");
    }

    void aCaptureGivesTheSameFindingsAndKeepsSecrets() {
        Examined guest;
        guest.addHybrid();
        guest.addHyperV("21:3");
        guest.writeAll(
            {{"proc/cmdline",
              "root=UUID=secret isolcpus=\"2 3\" key=\"secret isolcpus=4\" -- nohz_full=3"},
             {"proc/9/comm", "secret"},
             {"proc/8/comm", "rcuop/0"}});
        const FakeRoot folder;
        capture(guest.path(), folder.path() / "copy");
        QCOMPARE(toJson(Diagnosis::of(folder.path() / "copy", "3")).dump(),
                 toJson(guest.of("3")).dump());
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
            QVERIFY(entry.is_directory() || readFile(entry).find("secret") == std::string::npos);
        }
        QVERIFY(errorOf([&] { capture(guest.path(), folder.path()); }).contains("not empty"));
    }

    void aPoorCopySaysWhatItLacks() {
        const FakeMachine copy;
        QVERIFY(errorOf([&] { Diagnosis::of(copy.path(), {}); }).contains("--capture"));
        copy.setList("online", "0-1");
        const Diagnosis found = Diagnosis::of(copy.path(), {});
        QVERIFY(std::ranges::count(found.missing, "/proc/cmdline") == 1 &&
                found.findings.size() == 1);
        QVERIFY(mkfifo((copy.path() / "sys/devices/system/cpu/isolated").c_str(), 0600) == 0);
        QVERIFY(errorOf([&] { Diagnosis::of(copy.path(), {}); }).contains("not a plain file"));
    }
};

QTEST_GUILESS_MAIN(DoctorTest)
#include "tst_doctor.moc"
