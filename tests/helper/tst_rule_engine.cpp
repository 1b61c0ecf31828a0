// Saved rules at work, in the whole service on a simulated kernel.
#include "tests/support/running_helper.h"
#include "tests/support/support.h"

#include <spdlog/spdlog.h>

using namespace coreshield;

namespace {

const char* const savedRules = "etc/core-shield/rules.toml";

std::string add(RunningHelper& helper, const Rule& rule) {
    return helper.call<RuleReport>(&Client::addRule, rule, Prompt::Never).message();
}

RuleReport listed(RunningHelper& helper) {
    return helper.call<RuleReport>(&Client::rules, Prompt::Never).value();
}

Rule forSynth(const RunningHelper& helper) {
    return {.kind = Rule::Kind::Admit,
            .cpus = {3},
            .user = std::to_string(getuid()),
            .executable = helper.machine.program("synth")};
}

bool comesToRunOn(RunningHelper& helper, Pid pid, const char* cpus) {
    return helper.eventually([&] { return helper.machine.maskOf(pid) == cpus; });
}

} // namespace

class RuleEngineTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { spdlog::set_level(spdlog::level::off); }

    void protectionFollowsTheFileAndOutlivesAMistakeInIt() {
        RunningHelper helper;
        const std::string untouched = helper.machine.state();
        helper.machine.put(savedRules, "version = 1\n[[protect]]\ncpus = \"2-3\"\n");
        QCOMPARE(listed(helper).rules.at(0).problem, "");
        QCOMPARE(helper.status().cpus, (CpuSet{2, 3}));
        helper.machine.put(savedRules, "version = 1\n[[protect]]\ncpus = 3\"\n");
        QVERIFY(listed(helper).problem.find("line 3") != std::string::npos);
        QCOMPARE(helper.status().cpus, (CpuSet{2, 3}));
        helper.machine.put(savedRules, "version = 1\n[[protect]]\ncpus = \"3\"\n");
        QCOMPARE(listed(helper).problem, "");
        QCOMPARE(helper.status().cpus, CpuSet{3});
        QVERIFY(helper.call<RuleReport>(&Client::removeRule, 1, Prompt::Never).ok());
        QCOMPARE(helper.machine.state(), untouched);
    }

    void fileThatOthersCanWriteIsNotObeyed() {
        RunningHelper helper;
        create_directories((helper.machine.root / savedRules).parent_path());
        permissions((helper.machine.root / savedRules).parent_path(), std::filesystem::perms::all);
        helper.machine.put(savedRules, "version = 1\n[[protect]]\ncpus = \"3\"\n");
        QVERIFY(listed(helper).problem.find("changed by others") != std::string::npos);
        QCOMPARE(helper.status().cpus, CpuSet{});
    }

    void onlyTheNamedProgramOfTheNamedUserIsAdmitted() {
        RunningHelper helper;
        const std::array others{helper.machine.start({"shell"}),
                                helper.machine.start({.name = "synth", .uid = getuid() - 1}),
                                helper.machine.start({.name = "synth", .isSetuid = true})};
        QCOMPARE(add(helper, {.cpus = {3}}), "");
        QCOMPARE(add(helper, forSynth(helper)), "");
        const Pid synth = helper.machine.start({"synth"});
        QVERIFY(comesToRunOn(helper, synth, "3"));
        listed(helper); // It is answered after the admissions under way.
        for (const Pid other : others) {
            QCOMPARE(helper.machine.maskOf(other), "0-2");
        }
    }

    void withdrawnProgramStaysOff() {
        RunningHelper helper;
        const Pid first = helper.machine.start({"synth"});
        QCOMPARE(add(helper, {.cpus = {3}}), "");
        QCOMPARE(add(helper, forSynth(helper)), "");
        QVERIFY(comesToRunOn(helper, first, "3"));
        QVERIFY(helper.call(&Client::withdraw, WorkloadName::of({first}), Prompt::Never).ok());
        QVERIFY(comesToRunOn(helper, helper.machine.start({"synth"}), "3"));
        listed(helper);
        QCOMPARE(helper.machine.maskOf(first), "0-2");
        QVERIFY(helper.eventually(
            [&] { return listed(helper).rules.at(1).problem.starts_with("A user took"); }));

        QVERIFY(
            helper.call(&Client::admit, CpuSet{3}, WorkloadName::of({first}), Prompt::Never).ok());
        QVERIFY(helper.call<CpuSet>(&Client::release, CpuSet{}, Prompt::Never).ok());
        QCOMPARE(helper.machine.maskOf(first), "0-3");
        QCOMPARE(add(helper, {.cpus = {3}}), "");
        QVERIFY(comesToRunOn(helper, first, "3"));
    }

    void coreIsProtectedOnlyWhileItsProgramRuns() {
        RunningHelper helper;
        Rule rule = forSynth(helper);
        rule.whileRunning = true;
        QCOMPARE(add(helper, rule), "");
        QCOMPARE(helper.status().cpus, CpuSet{});
        const Pid synth = helper.machine.start({"synth"});
        QVERIFY(comesToRunOn(helper, synth, "3"));
        QCOMPARE(helper.machine.maskOf(1), "0-2");
        helper.machine.end(synth);
        QVERIFY(comesToRunOn(helper, 1, "0-3"));
    }

    void ruleThatWaitedForItsCpusGetsThem() {
        RunningHelper helper;
        const Pid desk = helper.machine.start({"desk", "/system.slice/desk.service"});
        const auto onDemand = [&](const CpuSet& cpus, const char* unit) {
            return add(
                helper,
                {.kind = Rule::Kind::Admit, .cpus = cpus, .unit = unit, .whileRunning = true});
        };
        QCOMPARE(onDemand({3}, "desk"), "");
        QVERIFY(comesToRunOn(helper, desk, "3"));
        const Pid next = helper.machine.start({"next", "/system.slice/next.service"});
        QCOMPARE(onDemand({2, 3}, "next"), "");
        for (int tries = 0; tries < 10; ++tries) { // Each save is another try.
            helper.machine.put(savedRules, readFile(helper.machine.root / savedRules) + "\n");
            QVERIFY(listed(helper).rules.at(1).problem.starts_with("The list overlaps"));
        }
        helper.machine.end(desk);
        QVERIFY(comesToRunOn(helper, next, "2-3"));
    }

    void unitIsAdmittedAndStoppingReleasesAll() {
        RunningHelper helper;
        const Pid desk = helper.machine.start({"desk", "/system.slice/desk.service", 0});
        const std::string untouched = helper.machine.state();
        QCOMPARE(add(helper, {.cpus = {3}}), "");
        QCOMPARE(add(helper, {.kind = Rule::Kind::Admit, .cpus = {3}, .unit = "desk"}), "");
        QVERIFY(comesToRunOn(helper, desk, "3"));
        QVERIFY(add(helper, {.cpus = {2, 3}}).find("overlaps rule 1") != std::string::npos);
        helper.stop();
        QCOMPARE(helper.machine.state(), untouched);
    }
};

QTEST_GUILESS_MAIN(RuleEngineTest)
#include "tst_rule_engine.moc"
