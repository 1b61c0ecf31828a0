#include "helper/service/rule_keeper.h"

namespace coreshield {
namespace {

using namespace std::chrono_literals;

constexpr const char* lastGoodFile = "/var/lib/core-shield/last-good-rules.toml";
constexpr unsigned maxReviews = 8;

bool isAdmit(const Rule& rule) {
    return rule.kind == Rule::Kind::Admit;
}

/// Each rule keeps, of the first protection that it overlaps, the CPUs that it still names.
CpuSet abandonedIn(const Protections& protections, std::vector<CpuSet> wanted,
                   const CpuSet& mistaken) {
    CpuSet abandoned;
    for (const Protection& protection : protections) {
        if (protection.byRule && !protection.cpus.intersects(mistaken)) {
            const auto rule = std::ranges::find_if(
                wanted, [&](const CpuSet& each) { return each.intersects(protection.cpus); });
            abandoned = abandoned | (protection.cpus -
                                     (rule != wanted.end() ? std::exchange(*rule, {}) : CpuSet{}));
        }
    }
    return abandoned;
}

} // namespace

RuleKeeper::RuleKeeper(EventLoop& loop, Observer& observer, Steward& steward)
    : observer_(observer), steward_(steward), store_(rulesFile, lastGoodFile),
      admitter_(
          loop, observer, steward,
          [this](const Rule& rule, const std::string& problem) { noteProblem(rule, problem); }),
      timer_(loop.addTimer([this] { tick(); })) {}

void RuleKeeper::refresh() {
    if (stopped_) {
        return;
    }
    if (!store_.reload()) {
        publishProblems(); // The copy may have caught up.
        return;
    }
    const auto before = std::exchange(rules_, store_.rules());
    if (!store_.problem().empty()) {
        spdlog::error("{}", store_.problem());
    }
    admitter_.prepare(rules_);
    publishProblems();
    releaseAbandoned();
    for (const Rule& rule : std::vector(rules_)) {
        // One that was released by hand stays so. One that failed gets another chance.
        const auto old =
            std::ranges::find_if(before, [&](auto& each) { return each.isSame(rule); });
        if (!isAdmit(rule) && (old == before.end() || !old->problem.empty())) {
            protect(rule);
        }
    }
    admitter_.scan();
    timer_.start(1s);
}

/// A protection outlives a mistaken edit of its rule.
void RuleKeeper::releaseAbandoned() {
    std::vector<CpuSet> wanted;
    CpuSet mistaken;
    for (const Rule& rule : rules_) {
        if (!isAdmit(rule) && attempt([&] { requireUsable(rule); }).error() != nullptr) {
            mistaken = mistaken | rule.cpus;
        } else if (!isAdmit(rule)) {
            wanted.push_back(rule.cpus);
        }
    }
    // One may still be on its way through the queue.
    if (jobs_ > 0 || !abandonedIn(observer_.journal().protections, wanted, mistaken).empty()) {
        steward_.change(
            [=](Protector& protector) {
                protector.releaseCpus(
                    abandonedIn(protector.journal().protections, wanted, mistaken));
            },
            [](const Result<>&) {});
    }
}

void RuleKeeper::retryProtecting() {
    std::vector<Rule> failed;
    std::string now = cpusOf(observer_.journal().protections).toString();
    for (const Rule& rule : rules_) {
        if (!isAdmit(rule) && !rule.problem.empty() && obstacleTo(rule, rules_).empty()) {
            failed.push_back(rule);
            now += " " + rule.describe();
        }
    }
    if (std::exchange(circumstances_, now) != now) {
        std::ranges::for_each(failed, [this](const Rule& rule) { protect(rule); });
    }
}

void RuleKeeper::protect(const Rule& rule) {
    const ProtectRequest request{
        .cpus = rule.cpus, .options = parseOptions(rule.options), .byRule = true};
    const auto done = [this, rule](const Result<>& outcome) {
        --jobs_;
        noteProblem(rule, outcome.error() != nullptr ? outcome.error()->what() : "");
    };
    ++jobs_;
    const auto queued = attempt([&] {
        if (const std::string obstacle = obstacleTo(rule, rules_); !obstacle.empty()) {
            throw Error(ErrorKind::Conflict, obstacle);
        }
        steward_.protect(
            request, [request](Protector& protector) { protector.protect({}, request, {}); }, done);
    });
    if (queued.error() != nullptr) {
        done(queued);
    }
}

void RuleKeeper::publishProblems() {
    std::vector<Note> notes;
    if (!store_.problem().empty()) {
        notes.push_back({feature::rules, store_.problem(), "The last good rules stay in force."});
    }
    if (!store_.copyProblem().empty()) {
        notes.push_back({feature::rules,
                         "The copy of the last good rules is out of date. " + store_.copyProblem(),
                         "Make room there, and it is renewed within a second."});
    }
    for (const Rule& rule : rules_) {
        if (!rule.problem.empty()) {
            notes.push_back(
                {feature::rules,
                 fmt::format("Rule {} ({}) is not in effect.", rule.number, rule.describe()),
                 rule.problem});
        }
    }
    std::ranges::move(admitter_.unavailable(), std::back_inserter(notes));
    observer_.noteRules(std::move(notes));
}

void RuleKeeper::tick() {
    timer_.start(1s);
    refresh();
    retryProtecting();
}

void RuleKeeper::noteProblem(const Rule& rule, const std::string& problem) {
    for (Rule& each : rules_) {
        if (each.isSame(rule) && std::exchange(each.problem, problem) != problem &&
            !problem.empty()) {
            spdlog::warn("Rule {}: {}", each.number, problem);
        }
    }
    publishProblems();
}

std::string RuleKeeper::problemOf(const Rule& rule) const {
    if (!rule.problem.empty()) {
        return rule.problem;
    }
    if (rule.whileRunning || lastingProtection(observer_.journal(), rule.cpus) != nullptr) {
        return {};
    }
    return isAdmit(rule) ? fmt::format("It waits for a protection of {}.", rule.cpus.label())
                         : "It was released by hand. Add it again, or restart the helper.";
}

void RuleKeeper::review(const Worker::Completion& done) {
    if (reviews_ >= maxReviews) {
        throw Error(ErrorKind::LimitExceeded, "Too many listings are waiting. Try again shortly.");
    }
    makeReport(std::monostate{}, done);
}

void RuleKeeper::makeReport(const Result<>& outcome, const Worker::Completion& done) {
    refresh();
    ++reviews_;
    steward_.runAside([] {},
                      [=, this](const Result<>&) {
                          --reviews_;
                          report_ = {rules_, store_.problem()};
                          for (Rule& rule : report_.rules) {
                              rule.problem = problemOf(rule);
                          }
                          done(outcome);
                      });
}

Rule RuleKeeper::numbered(std::uint32_t number) {
    refresh();
    if (number == 0 || number > rules_.size()) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("There is no rule {}. See \"core-shieldctl rules\".", number));
    }
    return rules_[number - 1];
}

void RuleKeeper::add(const Rule& rule, const Worker::Completion& done) {
    refresh();
    requireNoOverlap(rule, rules_);
    if (const auto same =
            std::ranges::find_if(rules_, [&](auto& each) { return each.isSame(rule); });
        same != rules_.end() && !isAdmit(rule)) {
        protect(Rule(*same)); // It may have been released by hand.
    }
    edit(
        [this, rule] {
            requireUsable(rule);
            store_.edit([&](auto text) { return withRule(text, rule); });
        },
        done);
}

void RuleKeeper::remove(const Rule& rule, const Worker::Completion& done) {
    edit([this, rule] { store_.edit([&](auto text) { return withoutRule(text, rule); }); }, done);
}

void RuleKeeper::edit(Worker::Job job, const Worker::Completion& done) {
    ++jobs_;
    steward_.runAside(std::move(job), [this, done](const Result<>& outcome) {
        --jobs_;
        makeReport(outcome, done);
    });
}

void RuleKeeper::stop() {
    stopped_ = true;
    admitter_.stop();
    timer_.stop();
}

} // namespace coreshield
