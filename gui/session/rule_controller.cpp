#include "gui/session/rule_controller.h"

#include "gui/style/format.h"

namespace coreshield {

void RuleController::read() {
    if (!std::exchange(reading_, true)) {
        session_.link().call<RuleReport>(
            [this](const Result<RuleReport>& report) {
                reading_ = false;
                report_ = report;
                Q_EMIT changed();
            },
            &Client::rules, Prompt::Never);
    }
}

void RuleController::change(const std::optional<Rule>& old, const std::optional<Rule>& wanted,
                            const Done& done) {
    if (!session_.isIdle()) {
        done(errorOf(ErrorKind::Conflict,
                     tr("Another change is under way. Try again when it is done.")));
        return;
    }
    const bool endsProtection = old && old->kind == Rule::Kind::Protect;
    session_.setActivity(Session::Activity::Change, endsProtection ? old->cpus : CpuSet{});
    const Done finish = [this, done](const std::optional<Error>& failure) {
        session_.refreshStatus([=, this] {
            session_.setActivity(Session::Activity::None);
            done(failure);
        });
    };
    if (old && wanted) {
        replace(*old, *wanted, finish);
    } else if (wanted) {
        add(*wanted, finish);
    } else {
        remove(old.value_or(Rule{}), finish);
    }
}

HelperLink::Done<RuleReport> RuleController::thenReport(const Done& done) {
    return [this, done](const Result<RuleReport>& report) {
        if (report.ok()) {
            report_ = report;
            Q_EMIT changed();
        }
        done(failureOf(report));
    };
}

void RuleController::add(const Rule& rule, const Done& done) {
    session_.link().call<RuleReport>(thenReport(done), &Client::addRule, rule, Prompt::IfNeeded);
}

/// The helper takes a number, and the numbers shift when someone else edits. So they are read anew.
void RuleController::remove(const Rule& rule, const Done& done) {
    session_.link().call<RuleReport>(
        [=, this](const Result<RuleReport>& now) {
            if (!now.ok()) {
                done(failureOf(now));
                return;
            }
            const auto& rules = now.value().rules;
            const auto found =
                std::ranges::find_if(rules, [&](const Rule& each) { return each.isSame(rule); });
            if (found == rules.end()) {
                done(errorOf(ErrorKind::Conflict, tr("That rule has been changed or removed "
                                                     "meanwhile. Look at the list again.")));
                return;
            }
            session_.link().call<RuleReport>(thenReport(done), &Client::removeRule, found->number,
                                             Prompt::IfNeeded);
        },
        &Client::rules, Prompt::IfNeeded);
}

void RuleController::replace(const Rule& old, const Rule& wanted, const Done& done) {
    const auto rules = report_ && report_->ok() ? report_->value().rules : std::vector<Rule>{};
    const auto inTheWay =
        std::ranges::count_if(rules, [&](const Rule& each) { return each.overlaps(wanted); });
    // Each second step, if it fails, takes the first one back.
    const auto orUndo = [done](const std::function<void(const Done&)>& undo) {
        return [=](const std::optional<Error>& failure) {
            failure ? undo([=](const auto&) { done(failure); }) : done(failure);
        };
    };
    if (old.isSame(wanted)) {
        done(std::nullopt);
    } else if (old.overlaps(wanted) && inTheWay == 1) { // The helper takes the two only in turn.
        remove(old, [=, this](const std::optional<Error>& failure) {
            failure ? done(failure)
                    : add(wanted, orUndo([=, this](const Done& then) { add(old, then); }));
        });
    } else {
        add(wanted, [=, this](const std::optional<Error>& failure) {
            failure ? done(failure)
                    : remove(old, orUndo([=, this](const Done& then) { remove(wanted, then); }));
        });
    }
}

} // namespace coreshield
