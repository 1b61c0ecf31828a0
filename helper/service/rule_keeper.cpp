#include "helper/service/rule_keeper.h"

#include "helper/rules/rule_matching.h"

namespace coreshield {
namespace {

using namespace std::chrono_literals;

constexpr const char* lastGoodFile = "/var/lib/core-shield/last-good-rules.toml";
constexpr std::size_t maxStartsAtOnce = 1024; // Beyond this, looking at every process is cheaper.

constexpr unsigned maxReviews = 8;
constexpr auto sweepPeriod = 5s;
constexpr unsigned maxBlankSeconds = 5;

/// A rule speaks for root, who owns the file.
const Caller& root() {
    static const Caller caller;
    return caller;
}

bool isAdmit(const Rule& rule) {
    return rule.kind == Rule::Kind::Admit;
}

/// Why `rule`, which is one of `rules`, cannot apply as things are. Empty if it can.
std::string obstacleTo(const Rule& rule, std::span<const Rule> rules) {
    const auto outcome = attempt([&] {
        requireNoOverlap(rule, rules.first(rule.number - 1));
        requireUsable(rule);
    });
    return outcome.error() != nullptr ? outcome.error()->what() : "";
}

void admitMatch(Protector& protector, Backoff& backoff, const Match& match) {
    if (!backoff.allows(fmt::format("{} {}", match.request.id, match.startTicks))) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("Task {} does not stay admitted, {}. See the system journal.",
                                match.request.id, Backoff::policy));
    }
    const auto plan = planAdmit(protector.journal(), root(), match.request);
    if (plan.change.startTicks == match.startTicks) {
        protector.admit(root(), match.request, plan.permission);
    }
}

/// Returns each try, with its rule's problem. With no PIDs, it also checks each rule itself.
std::vector<Match> admitMatches(Protector& protector, Backoff& backoff,
                                const std::vector<Rule>& rules, const std::set<Pid>& pids) {
    std::vector<Match> tried;
    for (const Rule& rule : rules) {
        if (pids.empty() && isAdmit(rule)) {
            tried.emplace_back(Match{rule}).rule.problem = obstacleTo(rule, rules);
        }
    }
    const auto candidates = pids.empty() ? allProcesses() : std::vector(pids.begin(), pids.end());
    for (const Match& match : findMatches(rules, protector.journal(), candidates)) {
        const auto outcome = attempt([&] { admitMatch(protector, backoff, match); });
        const bool failed =
            outcome.error() != nullptr && isAlive(match.request.id, match.startTicks);
        tried.emplace_back(match).rule.problem = failed ? outcome.error()->what() : "";
    }
    return tried;
}

} // namespace

RuleKeeper::RuleKeeper(EventLoop& loop, Observer& observer, Steward& steward)
    : observer_(observer), steward_(steward), store_(rulesFile, lastGoodFile),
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
    watchStarts(); // Attaching interrupts every CPU, so it goes before any is protected.
    releaseAbandoned();
    for (const Rule& rule : std::vector(rules_)) {
        // One that was released by hand stays so. One that failed gets another chance.
        const auto old =
            std::ranges::find_if(before, [&](auto& each) { return each.isSame(rule); });
        if (!isAdmit(rule) && (old == before.end() || !old->problem.empty())) {
            protect(rule);
        }
    }
    admit({});
    timer_.start(samplePeriod);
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
    const auto isAbandoned = [wanted, mistaken](const Protection& protection) {
        return protection.byRule && std::ranges::count(wanted, protection.cpus) == 0 &&
               !protection.cpus.intersects(mistaken);
    };
    // One may still be on its way through the queue.
    if (jobs_ > 0 || std::ranges::any_of(observer_.journal().protections, isAbandoned)) {
        steward_.change([=](Protector& protector) { protector.releaseWhere(isAbandoned); },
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
            request,
            [request](Protector& protector) {
                const auto plan = planProtect(protector.journal().protections, root(), request);
                protector.protect(root(), request, plan.permission);
            },
            done);
    });
    if (queued.error() != nullptr) {
        done(queued);
    }
}

void RuleKeeper::watchStarts() {
    std::set<Uid> users;
    std::set<Uid> namers;
    for (const Rule& rule : rules_) {
        if (const auto uid = isAdmit(rule) ? findUser(rule.user) : std::nullopt) {
            users.insert(*uid);
            if (!rule.thread.empty()) {
                namers.insert(*uid);
            }
        }
    }
    starts_.keep(std::ranges::any_of(rules_, isAdmit),
                 {feature::rules, "Program starts cannot be seen as they happen",
                  "Rules admit them within a second."});
    if (starts_.programs) {
        starts_.programs->watch(users, namers);
    }
    publishProblems();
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
    if (starts_.whyNot) {
        notes.push_back(*starts_.whyNot);
    }
    observer_.noteRules(std::move(notes));
}

void RuleKeeper::tick() {
    const bool admits = std::ranges::any_of(rules_, isAdmit);
    timer_.start(admits ? samplePeriod : 1s);
    if (starts_.programs) {
        started_.merge(starts_.programs->collect());
    }
    // A start can be missed: a thread takes its name just after the event, and the ring can fill.
    // So a look at every process follows any start.
    scanDue_ = scanDue_ || !started_.empty() || starts_.whyNot;
    const bool isWholeSecond = !admits || ++ticks_ % (1s / samplePeriod) == 0;
    if (isWholeSecond) {
        blankSeconds_ = store_.isBlank() ? blankSeconds_ + 1 : 0;
        if (blankSeconds_ == 0 || blankSeconds_ > maxBlankSeconds) {
            refresh();
        }
        retryProtecting();
    }
    // No event tells of a new account, or of a daemon that starts as root and then becomes its
    // user.
    if (admits && ticks_ % (sweepPeriod / samplePeriod) == 0) {
        watchStarts();
        scanDue_ = true;
    }
    if (started_.size() > maxStartsAtOnce) {
        started_.clear();
    }
    if (admitting_) {
        return;
    }
    if ((isWholeSecond && scanDue_) || lastingCpus() != scannedFor_) {
        admit({});
    } else if (!started_.empty()) {
        admit(std::exchange(started_, {}));
    }
}

void RuleKeeper::admit(std::set<Pid> pids) {
    if (pids.empty()) {
        started_.clear();
        scanDue_ = false;
        scannedFor_ = lastingCpus();
    }
    if (std::ranges::none_of(rules_, isAdmit)) {
        return;
    }
    const auto tried = std::make_shared<std::vector<Match>>();
    const auto job = [rules = rules_, pids = std::move(pids), tried,
                      backoff = backoff_](Protector& protector) {
        *tried = admitMatches(protector, *backoff, rules, pids);
    };
    admitting_ = true;
    ++jobs_;
    steward_.amend(job, [this, tried](const Result<>&) {
        admitting_ = false;
        --jobs_;
        std::map<std::uint32_t, Rule> latest;
        for (const Match& match : *tried) {
            latest[match.rule.number] = match.rule;
            if (match.rule.problem.empty() && match.request.id != 0) {
                observer_.noteAdmitted(match.request.id);
            }
        }
        for (const auto& [number, rule] : latest) {
            noteProblem(rule, rule.problem);
        }
    });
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

CpuSet RuleKeeper::lastingCpus() const {
    CpuSet cpus;
    for (const Protection& protection : observer_.journal().protections) {
        cpus = protection.persistent ? cpus | protection.cpus : cpus;
    }
    return cpus;
}

std::string RuleKeeper::problemOf(const Rule& rule) const {
    if (!rule.problem.empty()) {
        return rule.problem;
    }
    if (lastingProtection(observer_.journal(), rule.cpus) != nullptr) {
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
    timer_.stop();
}

} // namespace coreshield
