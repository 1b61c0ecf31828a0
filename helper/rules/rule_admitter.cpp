#include "helper/rules/rule_admitter.h"

#include "base/clock.h"
#include "base/rows.h"

namespace coreshield {
namespace {

constexpr std::size_t maxStartsAtOnce = 1024; // Beyond this, looking at every process is cheaper.
constexpr auto ticksPerSecond = std::chrono::seconds(1) / samplePeriod;
constexpr auto ticksPerSweep = 5 * ticksPerSecond;

/// A rule speaks for root, who owns the file.
void admitMatch(Protector& protector, Backoff& backoff, const Match& match) {
    const AdmitRequest& request = match.request;
    if (protector.journal().wasWithdrawn(match.pid)) {
        throw Error(ErrorKind::Conflict,
                    "A user took {} off its CPUs. Restart it, or admit it by hand.",
                    request.subject.label());
    }
    const ProtectRequest onDemand{.cpus = request.cpus, .leased = true, .onDemand = true};
    const bool isProtected = lastingProtection(protector.journal(), request.cpus) != nullptr;
    if (!isProtected) { // Waiting for CPUs changes nothing, so it is no reason to back off.
        planProtect(protector.journal().protections, {}, onDemand);
    }
    if (!backoff.allows(fmt::format("{} {}", request.subject.label(), match.pid))) {
        throw Error(ErrorKind::Conflict, "It does not work for {}, {}. See the system journal.",
                    request.subject.label(), Backoff::policy);
    }
    if (!isProtected) {
        protector.protect({}, onDemand, {});
    }
    protector.admit({}, request, {});
    if (!request.process) { // Of a unit or a container, the first process is pardoned.
        protector.reconciler().news().admitted.push_back(match.pid);
    }
}

/// Returns each try, with its rule's problem.
std::vector<Match> admitMatches(Protector& protector, Backoff& backoff,
                                const std::vector<Match>& matches) {
    std::vector<Match> tried;
    for (const Match& match : matches) {
        const auto failure = failureOf(attempt([&] { admitMatch(protector, backoff, match); }));
        tried.emplace_back(match).rule.problem =
            failure && liveThreadOf(match.pid) ? failure->what() : "";
    }
    return tried;
}

} // namespace

RuleAdmitter::RuleAdmitter(EventLoop& loop, ProtectionQueue& queue, Listener listener)
    : loop_(loop), queue_(queue), listener_(std::move(listener)),
      accounts_(loop, [this] { onAccountsChanged(); }), timer_(loop.addTimer([this] { tick(); })) {}

void RuleAdmitter::prepare(std::vector<Rule> rules) {
    rules_ = std::move(rules);
    std::set<std::string> users;
    std::ranges::transform(rules_, std::inserter(users, users.end()), &Rule::user);
    users.erase("");
    accounts_.follow(users);
    queue_.standBy(std::ranges::any_of(rules_, &Rule::whileRunning));
    takeUids();
    guardExecs();
    std::ranges::any_of(rules_, &Rule::admits) ? timer_.start(samplePeriod) : timer_.stop();
}

void RuleAdmitter::onAccountsChanged() {
    takeUids();
    scan();
}

void RuleAdmitter::takeUids() {
    for (Rule& rule : rules_) {
        rule.uid = accounts_.uidOf(rule.user);
    }
    watchStarts();
}

void RuleAdmitter::watchStarts() {
    std::vector<StartWatcher::Filter> filters;
    for (const Rule& rule : rules_) {
        const bool isForProgram = !rule.executable.empty();
        const auto uid = isForProgram ? rule.uid : std::nullopt;
        if (rule.admits() && (uid || !isForProgram)) {
            filters.push_back({uid, isForProgram, !rule.thread.empty(), !isForProgram});
        }
    }
    starts_.keep(
        std::ranges::any_of(rules_, &Rule::admits),
        {feature::rules, "Starts cannot be seen as they happen", "Rules admit within a second."});
    if (starts_.programs) {
        starts_.programs->watch(filters);
    }
}

/// An upgrade gives a program a new file, and a gate ends when it has held a program for too long.
void RuleAdmitter::guardExecs() {
    std::map<FileId, Path> files;
    std::vector<Path> paths;
    for (const Rule& rule : rules_) {
        if (const auto file = appliesAtExec(rule) ? identify(rule.executable) : std::nullopt) {
            files[*file] = paths.emplace_back(rule.executable);
        }
    }
    if (std::exchange(gatedFiles_, files) == files) {
        return;
    }
    gateSource_.reset();
    gate_.reset();
    whyNoGate_.reset();
    try {
        if (!paths.empty()) {
            gate_ = std::make_shared<ExecGate>(paths);
            gateSource_ = loop_.watch(gate_->fd(), [this] { onExec(); });
        }
    } catch (const Error& error) {
        whyNoGate_ = {
            feature::rules,
            fmt::format("Programs cannot be held at their start, because {}.", error.what()),
            "Rules admit them just after it, so one that pins itself at once is refused."};
    }
}

void RuleAdmitter::onExec() {
    const auto start = gate_->take();
    if (!start) {
        gateSource_.reset();
        gatedFiles_.clear(); // The next tick makes another.
        return;
    }
    const auto letGo = [gate = std::weak_ptr(gate_), start = *start] {
        if (const auto held = gate.lock()) {
            held->letGo(start);
        }
    };
    const auto admitIfHeld = [this, gate = std::weak_ptr(gate_), start = *start, letGo] {
        if (!gate.expired()) { // Or else it runs by now, and a scan finds it.
            admitAtExec(start, letGo);
        }
    };
    const bool awaitsUser = std::ranges::any_of(rules_, [&](const Rule& rule) {
        return accounts_.isAwaited(rule.user) && identify(rule.executable) == start->file();
    });
    awaitsUser ? accounts_.whenKnown(admitIfHeld) : admitIfHeld();
}

void RuleAdmitter::admitAtExec(const ExecGate::Start& start, const std::function<void()>& letGo) {
    if (!matchExec(rules_, queue_.journal(), start.pid, start.file())) {
        letGo();
        return;
    }
    post(
        [rules = rules_, start, backoff = backoff_](Protector& protector) {
            protector.endSpent(); // The last run of the program may only just have ended.
            const auto match = matchExec(rules, protector.journal(), start.pid, start.file());
            return match ? admitMatches(protector, *backoff, {*match}) : std::vector<Match>{};
        },
        letGo);
}

void RuleAdmitter::tick() {
    timer_.start(samplePeriod);
    if (starts_.programs) {
        started_.merge(starts_.programs->collect());
    }
    // A start can be missed: a thread takes its name just after the event, a new cgroup is empty at
    // first, and the ring can fill. So a look at every process follows any start.
    const bool isWholeSecond = ++ticks_ % ticksPerSecond == 0;
    const bool wasDue = scanDue_;
    scanDue_ = scanDue_ || !started_.empty() || starts_.whyNot;
    if (isWholeSecond || !gateSource_) {
        guardExecs();
    }
    // No event tells of a new account, or of a process that changes its user.
    if (ticks_ % ticksPerSweep == 0) {
        accounts_.renew();
        watchStarts();
        scanDue_ = scanDue_ || pace_->isDue();
    }
    if (started_.size() > maxStartsAtOnce) {
        started_.clear();
    }
    if (jobs_ > 0) {
        return;
    }
    if ((isWholeSecond && wasDue) || circumstances() != scannedFor_) {
        scanDue_ = !started_.empty();
        scan();
    } else if (!started_.empty()) {
        admit(std::exchange(started_, {}));
    }
}

void RuleAdmitter::scan() {
    started_.clear();
    scannedFor_ = circumstances();
    if (std::ranges::any_of(rules_, &Rule::admits) || !queue_.journal().expected.empty()) {
        admit({});
    }
}

void RuleAdmitter::admit(std::set<Pid> pids) {
    std::vector<Rule> checkable;
    std::ranges::copy_if(rules_, std::back_inserter(checkable), [this](const Rule& rule) {
        return rule.admits() && !accounts_.isAwaited(rule.user);
    });
    const bool awaitsUsers = std::ranges::any_of(
        rules_, [this](const Rule& rule) { return accounts_.isAwaited(rule.user); });
    post(
        [rules = rules_, checkable, awaitsUsers, pids = std::move(pids), backoff = backoff_,
         pace = pace_](Protector& protector) {
            std::vector<Match> tried;
            std::vector candidates(pids.begin(), pids.end());
            if (pids.empty()) {
                for (const Rule& rule : checkable) {
                    tried.emplace_back(Match{rule}).rule.problem = obstacleTo(rule, rules);
                }
                auto expected = expectationsOf(rules, protector.journal());
                for (const ExpectedWorkload& earlier : protector.journal().expected) {
                    if (awaitsUsers && !contains(expected, earlier)) { // It may be of their rules.
                        expected.push_back(earlier);
                    }
                }
                protector.expect(expected);
                candidates = allProcesses();
                pace->noteSweepOf(candidates.size());
                candidates.push_back(0);
            }
            protector.endSpent(); // A unit that has restarted has a new cgroup of the same name.
            const auto matches = findMatches(rules, protector.journal(), candidates);
            append(tried, admitMatches(protector, *backoff, matches));
            return tried;
        },
        [] {});
}

void RuleAdmitter::post(const std::function<std::vector<Match>(Protector&)>& job,
                        const std::function<void()>& done) {
    const auto tried = std::make_shared<std::vector<Match>>();
    ++jobs_;
    queue_.change([job, tried](Protector& protector) { *tried = job(protector); },
                  [this, tried, done](const Result<>&) {
                      --jobs_;
                      done();
                      std::map<std::uint32_t, Rule> latest;
                      for (const Match& match : *tried) {
                          latest[match.rule.number] = match.rule;
                      }
                      for (const auto& [number, rule] : latest) {
                          listener_(rule, rule.problem);
                      }
                  });
}

RuleAdmitter::Circumstances RuleAdmitter::circumstances() const {
    const Journal& journal = queue_.journal();
    return {cpusOf(journal.protections, std::mem_fn(&Protection::persistent)),
            cpusOf(journal.protections), journal.withdrawn};
}

} // namespace coreshield
