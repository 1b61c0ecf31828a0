// What the helper asks polkit, and what it does with each answer.
#include "helper/protection/plans.h"
#include "tests/support/running_helper.h"
#include "tests/support/support.h"

#include <spdlog/spdlog.h>

using namespace coreshield;

namespace {

using Answer = StandInPolkit::Answer;
using Question = StandInPolkit::Question;

Result<Status> protect(RunningHelper& helper, const CpuSet& cpus, Prompt prompt = Prompt::Never) {
    return helper.call<Status>(&Client::protect, cpus, false, ProtectOptions{}, prompt);
}

} // namespace

class PolkitAuthorizerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { spdlog::set_level(spdlog::level::off); }

    void eachMethodNeedsItsAction() {
        RunningHelper helper;
        const Prompt never = Prompt::Never;
        const CpuSet cpus{3};
        const auto own = WorkloadName::of({helper.machine.start({"synth"})});
        const auto roots = WorkloadName::of({helper.machine.start({.name = "cron", .uid = 0})});
        const Rule rule{.cpus = {2}};
        QVERIFY(helper.call<RuleReport>(&Client::addRule, rule, never).ok());
        QVERIFY(protect(helper, cpus).ok());
        const std::string before = helper.machine.state();
        helper.polkit.policy = [](const Question&) { return Answer::No; };
        const auto refused = [&](const auto& result) {
            const auto asked = std::exchange(helper.polkit.questions, {});
            return result.failedWith(ErrorKind::NotAuthorized) ? asked.back().action : "allowed";
        };
        QCOMPARE(refused(helper.call<Status>(&Client::status, never)), action::watch);
        QCOMPARE(refused(helper.call<IntruderReport>(&Client::intruders, never)), action::watch);
        QCOMPARE(refused(helper.call<RuleReport>(&Client::rules, never)), action::watch);
        QCOMPARE(refused(helper.call<Status>(&Client::subscribe, cpus, 0, never)), action::watch);
        QCOMPARE(refused(helper.call<Status>(&Client::trace, cpus, 0, TraceOptions{}, never)),
                 action::trace);
        QCOMPARE(refused(helper.call<Overhead>(&Client::overhead, 1000, never)), action::trace);
        QCOMPARE(refused(helper.call<AuditRules>(&Client::auditRules, never)), action::readAudit);
        QCOMPARE(refused(protect(helper, {1})), action::protect);
        QCOMPARE(refused(helper.call(&Client::admit, cpus, own, never)), action::admitOwn);
        QCOMPARE(refused(helper.call(&Client::admit, cpus, roots, never)), action::admitAny);
        QCOMPARE(refused(helper.call(&Client::withdraw, own, never)), action::releaseOwn);
        QCOMPARE(refused(helper.call(&Client::endLeases, never)), action::releaseOwn);
        QCOMPARE(refused(helper.call<CpuSet>(&Client::release, cpus, never)), action::releaseOwn);
        QCOMPARE(refused(helper.call<CpuSet>(&Client::release, rule.cpus, never)),
                 action::releaseAny);
        QCOMPARE(refused(helper.call<RuleReport>(&Client::addRule, rule, never)),
                 action::changeRules);
        QCOMPARE(refused(helper.call<RuleReport>(&Client::removeRule, 1, never)),
                 action::changeRules);
        QCOMPARE(helper.machine.state(), before);
    }

    void passwordIsAskedForOnlyWithLeave() {
        RunningHelper helper;
        const std::string before = helper.machine.state();
        const auto typing = [&](Answer answer, Prompt prompt = Prompt::IfNeeded) {
            helper.polkit.policy = [answer](const Question& question) {
                return question.mayPrompt ? answer : Answer::Password;
            };
            return protect(helper, {3}, prompt);
        };
        QVERIFY(typing(Answer::Yes, Prompt::Never).failedWith(ErrorKind::AuthenticationRequired));
        QVERIFY(typing(Answer::No).failedWith(ErrorKind::NotAuthorized));
        QVERIFY(typing(Answer::Dismissed).failedWith(ErrorKind::Cancelled));
        QVERIFY(typing(Answer::Password).failedWith(ErrorKind::NoAgent));
        QCOMPARE(helper.machine.state(), before);
        QCOMPARE(typing(Answer::Yes).value().cpus, CpuSet{3});
        QCOMPARE(helper.polkit.questions.back().details.at("cpus"), "CPU 3");
    }

    void questionIsAboutTheCallersConnection() {
        RunningHelper helper;
        bool isAnswered = false;
        Bus other;
        other.send(other.newCall(helperAddress(), "Status", false), Bus::usualTimeout,
                   [&](const auto&) { isAnswered = true; });
        QVERIFY(helper.eventually([&] { return other.dispatch(), isAnswered; }));
        helper.status();
        const auto& asked = helper.polkit.questions;
        QVERIFY(asked.at(0).subject.starts_with("system-bus-name :"));
        QVERIFY(asked.at(0).subject != asked.at(1).subject);
    }

    void polkitThatFailsOrIsAbsentRefuses() {
        RunningHelper helper;
        const std::string before = helper.machine.state();
        helper.polkit.policy = [](const Question&) { return Answer::Failure; };
        QVERIFY(protect(helper, {3}).failedWith(ErrorKind::NotAuthorized));
        helper.polkit.bus.giveUpName();
        QVERIFY(protect(helper, {3}).failedWith(ErrorKind::NotAuthorized));
        QCOMPARE(helper.machine.state(), before);
    }

    void mistakeIsExplainedOnlyToThoseWhoMayAsk() {
        RunningHelper helper;
        QVERIFY(protect(helper, {9}).failedWith(ErrorKind::InvalidArgument));
        helper.polkit.policy = [](const Question&) { return Answer::No; };
        QVERIFY(protect(helper, {9}).failedWith(ErrorKind::NotAuthorized));
    }
};

QTEST_GUILESS_MAIN(PolkitAuthorizerTest)
#include "tst_polkit_authorizer.moc"
