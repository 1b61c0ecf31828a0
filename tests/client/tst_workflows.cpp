// What the command line, the window and the lab share, against the whole service.
#include "base/clock.h"
#include "client/live_recording.h"
#include "client/protect_and_admit.h"
#include "recording/recording.h"
#include "tests/support/running_helper.h"
#include "tests/support/support.h"

#include <spdlog/spdlog.h>

using namespace coreshield;

namespace {

Result<ProtectJob::Outcome> carryOut(RunningHelper& helper, const CpuSet& cpus,
                                     const std::vector<Pid>& pids) {
    ProtectJob job{.cpus = cpus};
    for (const Pid pid : pids) {
        job.workloads.push_back({{3}, WorkloadName::of({pid})});
    }
    return helper.call<ProtectJob::Outcome>(protectAndAdmit, job, Prompt::Never);
}

} // namespace

class WorkflowsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { spdlog::set_level(spdlog::level::off); }

    void workloadThatFailsDoesNotStopTheNext() {
        RunningHelper helper;
        const Pid synth = helper.machine.start({"synth"});
        const auto outcome = carryOut(helper, {3}, {1, synth}).value();
        QCOMPARE(outcome.status.value_or(Status{}).cpus, CpuSet{3});
        QVERIFY(outcome.admissions.at(0).failedWith(ErrorKind::InvalidArgument));
        QVERIFY(outcome.admissions.at(1).ok());
        QCOMPARE(helper.machine.maskOf(synth), "3");
    }

    void nothingIsAdmittedIfProtectingFails() {
        RunningHelper helper;
        const Pid synth = helper.machine.start({"synth"});
        QVERIFY(carryOut(helper, {0, 1, 2, 3}, {synth}).failedWith(ErrorKind::InvalidArgument));
        QCOMPARE(helper.polkit.questions.size(), 1U);
    }

    void refusedUserIsNotAskedAgain() {
        RunningHelper helper;
        const std::vector pids{helper.machine.start({"synth"}), helper.machine.start({"mixer"})};
        QVERIFY(carryOut(helper, {3}, {}).ok());
        helper.polkit.questions.clear();
        helper.polkit.policy = [](const auto&) { return StandInPolkit::Answer::No; };
        const auto outcome = carryOut(helper, {}, pids).value();
        QVERIFY(outcome.admissions.at(1).failedWith(ErrorKind::NotAuthorized));
        QCOMPARE(helper.polkit.questions.size(), 1U);
    }

    void recordingDescribesTheMachine() {
        const SimulatedKernel machine;
        machine.put("sys/devices/system/cpu/nohz_full", "3\n");
        machine.put("proc/cpuinfo", "processor\t: 0\nmodel name\t: Fast: 9\nflags\t\t: fpu "
                                    "hypervisor\n\nmodel name\t: other\n");
        machine.put("proc/sys/kernel/osrelease", "6.1.0\n");
        machine.put("etc/os-release", "NAME=x\nPRETTY_NAME=\"Some OS\"\n");
        const Path file = machine.root / "one.csrec";
        LiveRecording live;
        live.begin(file, {.cpus = {3}}, {}, [](const std::string&) {});
        live.add(Sample{.monotonicNs = monotonicNs(), .cpus = {{.cpu = 3, .intervalNs = 1000}}});
        live.end().value();
        QCOMPARE(
            recording::Recording(file).header().machine.text(),
            "virtual machine · Fast: 9 · CPUs 0-3 online · Some OS · Linux 6.1.0 · nohz_full=3");
    }
};

QTEST_GUILESS_MAIN(WorkflowsTest)
#include "tst_workflows.moc"
