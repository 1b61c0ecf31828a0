#include "helper/rules/rule_engine.h"

#include "base/rows.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

constexpr const char* lastGoodFile = "var/lib/core-shield/last-good-rules.toml";
constexpr unsigned maxReviews = 8;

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

RuleEngine::RuleEngine(EventLoop& loop, ProtectionQueue& queue)
    : queue_(queue),
      store_(kernel().root / Path(rulesFile).relative_path(), kernel().root / lastGoodFile),
      admitter_(
          loop, queue,
          [this](const Rule& rule, const std::string& problem) { noteProblem(rule, problem); }),
      timer_(loop.addTimer([this] { tick(); })) {}

void RuleEngine::refresh() {
    const bool hasChanged = !stopped_ && store_.reload();
    renewCopy();
    if (!hasChanged) {
        return;
    }
    const auto before = std::exchange(rules_, store_.rules());
    if (!store_.problem().empty()) {
        spdlog::error("{}", store_.problem());
    }
    admitter_.prepare(rules_);
    releaseAbandoned();
    for (const Rule& rule : std::vector(rules_)) {
        // One that was released by hand stays so. One that failed gets another chance.
        const auto old =
            std::ranges::find_if(before, [&](auto& each) { return each.isSame(rule); });
        if (!rule.admits() && (old == before.end() || !old->problem.empty())) {
            protect(rule);
        }
    }
    admitter_.scan();
    timer_.start(1s);
}

/// It waits for the disk. An edit writes the copy itself, and a reload follows it.
void RuleEngine::renewCopy() {
    if (const auto text = store_.uncopied(); text && !stopped_ && writes_ == 0) {
        ++writes_;
        queue_.runAside([this, text] { store_.writeCopy(*text); },
                        [this, text](const Result<>& outcome) {
                            --writes_;
                            store_.noteCopy(*text, outcome);
                        });
    }
}

/// A protection outlives a mistaken edit of its rule.
void RuleEngine::releaseAbandoned() {
    std::vector<CpuSet> wanted;
    CpuSet mistaken;
    for (const Rule& rule : rules_) {
        if (!rule.admits() && !attempt([&] { requireUsable(rule); }).ok()) {
            mistaken = mistaken | rule.cpus;
        } else if (!rule.admits()) {
            wanted.push_back(rule.cpus);
        }
    }
    // One may still be on its way through the queue.
    if (jobs_ > 0 || !abandonedIn(queue_.journal().protections, wanted, mistaken).empty()) {
        queue_.change(
            [=](Protector& protector) {
                protector.releaseCpus(
                    abandonedIn(protector.journal().protections, wanted, mistaken));
            },
            [](const Result<>&) {});
    }
}

void RuleEngine::retryProtecting() {
    std::vector<Rule> failed;
    std::string now = cpusOf(queue_.journal().protections).toString();
    for (const Rule& rule : rules_) {
        if (!rule.admits() && !rule.problem.empty() && obstacleTo(rule, rules_).empty()) {
            failed.push_back(rule);
            now += " " + rule.describe();
        }
    }
    if (std::exchange(circumstances_, now) != now) {
        std::ranges::for_each(failed, [this](const Rule& rule) { protect(rule); });
    }
}

void RuleEngine::protect(const Rule& rule) {
    const ProtectRequest request{
        .cpus = rule.cpus, .options = parseOptions(rule.options), .byRule = true};
    const auto done = [this, rule](const Result<>& outcome) {
        --jobs_;
        noteProblem(rule, outcome.message());
    };
    ++jobs_;
    const auto queued = attempt([&] {
        if (const std::string obstacle = obstacleTo(rule, rules_); !obstacle.empty()) {
            throw Error(ErrorKind::Conflict, obstacle);
        }
        queue_.protect(
            request, [request](Protector& protector) { protector.protect({}, request, {}); }, done);
    });
    if (!queued.ok()) {
        done(queued);
    }
}

std::vector<Note> RuleEngine::problems() const {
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
    append(notes, admitter_.unavailable());
    return notes;
}

void RuleEngine::tick() {
    timer_.start(1s);
    refresh();
    retryProtecting();
}

void RuleEngine::noteProblem(const Rule& rule, const std::string& problem) {
    for (Rule& each : rules_) {
        if (each.isSame(rule) && std::exchange(each.problem, problem) != problem &&
            !problem.empty()) {
            spdlog::warn("Rule {}: {}", each.number, problem);
        }
    }
}

std::string RuleEngine::problemOf(const Rule& rule) const {
    if (!rule.problem.empty()) {
        return rule.problem;
    }
    if (rule.whileRunning || lastingProtection(queue_.journal(), rule.cpus) != nullptr) {
        return {};
    }
    return rule.admits() ? fmt::format("It waits for a protection of {}.", rule.cpus.label())
                         : "It was released by hand. Add it again, or restart the helper.";
}

void RuleEngine::review(const Worker::Completion& done) {
    if (reviews_ >= maxReviews) {
        throw Error(ErrorKind::LimitExceeded, "Too many listings are waiting. Try again shortly.");
    }
    makeReport(std::monostate{}, done);
}

void RuleEngine::makeReport(const Result<>& outcome, const Worker::Completion& done) {
    refresh();
    ++reviews_;
    const auto conclude = [=, this](const Result<>&) {
        --reviews_;
        report_ = {rules_, store_.problem()};
        for (Rule& rule : report_.rules) {
            rule.problem = problemOf(rule);
        }
        done(outcome);
    };
    admitter_.accounts().whenKnown([this, conclude] { queue_.runAside([] {}, conclude); });
}

Rule RuleEngine::numbered(std::uint32_t number) {
    refresh();
    if (number == 0 || number > rules_.size()) {
        throw Error(ErrorKind::InvalidArgument,
                    "There is no rule {}. See \"core-shieldctl rules\".", number);
    }
    return rules_[number - 1];
}

void RuleEngine::add(const Rule& rule, const Worker::Completion& done) {
    refresh();
    requireNoOverlap(rule, rules_);
    if (const auto same =
            std::ranges::find_if(rules_, [&](auto& each) { return each.isSame(rule); });
        same != rules_.end() && !rule.admits()) {
        protect(Rule(*same)); // It may have been released by hand.
    }
    const auto save = [this, rule, done] {
        Rule resolved = rule;
        resolved.uid = admitter_.accounts().uidOf(rule.user);
        --jobs_;
        edit(
            [this, resolved] {
                requireUsable(resolved);
                store_.edit([&](auto text) { return withRule(text, resolved); });
            },
            done);
    };
    ++jobs_;
    rule.user.empty() ? save() : admitter_.accounts().lookUp(rule.user, save);
}

void RuleEngine::remove(const Rule& rule, const Worker::Completion& done) {
    edit([this, rule] { store_.edit([&](auto text) { return withoutRule(text, rule); }); }, done);
}

void RuleEngine::edit(Worker::Job job, const Worker::Completion& done) {
    ++jobs_;
    ++writes_;
    queue_.runAside(std::move(job), [this, done](const Result<>& outcome) {
        --jobs_;
        --writes_;
        makeReport(outcome, done);
    });
}

void RuleEngine::stop() {
    stopped_ = true;
    admitter_.stop();
    timer_.stop();
}

} // namespace coreshield
