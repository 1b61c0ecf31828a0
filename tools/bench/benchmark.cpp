#include "tools/bench/benchmark.h"

#include "base/clock.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "system/machine.h"
#include "system/reservation.h"
#include "tools/bench/failures.h"
#include "tools/bench/runner.h"

#include <cmath>
#include <deque>

namespace coreshield::bench {
namespace {

using Stage = Progress::Stage;

constexpr std::uint64_t secondNs = 1'000'000'000;
constexpr auto sampleNs =
    static_cast<std::uint64_t>(std::chrono::nanoseconds(samplePeriod).count());

std::vector<Words> wordsOf(const Plan& plan, const Words& commands) {
    std::vector<Words> all(commands.size());
    std::ranges::transform(commands, all.begin(), [&](auto& each) { return plan.wordsOf(each); });
    all.push_back(plan.wordsOf("")); // The shell alone.
    return all;
}

Words untimedOf(const Plan& plan) {
    Words commands{plan.setup, plan.cleanup};
    append(commands, plan.prepare);
    return commands;
}

class Session {
public:
    explicit Session(const Benchmark& benchmark)
        : benchmark_(benchmark), plan_(benchmark.plan), commands_(plan_.commands.size()),
          timed_(wordsOf(plan_, plan_.commands), plan_, Runner::Leftovers::AreKilled),
          aside_(wordsOf(plan_, untimedOf(plan_)), plan_, Runner::Leftovers::Stay),
          site_(plan_, timed_.pid(), benchmark.authorize, [this] { stopIfCancelled(); }),
          longestNs_(commands_), spentNs_(commands_) {
        results_.cpus = plan_.cpus;
        for (std::size_t index = 0; index < commands_ * (plan_.againstUnprotected ? 2 : 1);
             ++index) {
            const std::string name = plan_.nameOf(index % commands_);
            results_.series.push_back(
                {index < commands_ ? name : name + " (unprotected)", index >= commands_});
        }
    }

    Results perform() {
        results_.failure = failureOf(attempt([this] {
            begin();
            runAside(0);
            isSetUp_ = true;
            warmUp();
            measure();
            repeatDisturbed();
        }));
        noteSurvivor(timed_.stop());
        for (const std::uint64_t limitNs = monotonicNs() + secondNs;
             isUnsettled() && monotonicNs() < limitNs;) {
            site_.pump(-1);
        }
        noteFailure(attempt([this] { site_.leave(); }));
        if (isSetUp_ && (running_.empty() || isTimed_) && !benchmark_.isCancelled()) {
            noteFailure(attempt([this] { runAside(1); }));
        }
        noteSurvivor(aside_.stop());
        addCaveats();
        return results_;
    }

private:
    /// A run whose interruptions have yet to come.
    struct Pending {
        Series* series = nullptr;
        std::size_t run = 0;
        Timing timing;
    };

    /// The first one stays.
    void noteFailure(const Result<>& outcome) {
        results_.failure = results_.failure ? results_.failure : failureOf(outcome);
    }

    void noteSurvivor(Pid survivor) {
        if (survivor != 0) {
            results_.failure =
                Error(ErrorKind::Failed, "{} {}", results_.failure ? results_.failure->what() : "",
                      survivalOf(survivor));
        }
    }

    void stopIfCancelled() const {
        if (benchmark_.isCancelled()) {
            throw Error(ErrorKind::Failed, cancellationOf(running_, monotonicNs() - requestNs_));
        }
    }

    void begin() {
        benchmark_.onProgress(progress_, results_);
        site_.enter();
        results_.isProtected = site_.isProtected();
        if (const auto whyNot = site_.trace([this](const Sample& sample) { onSample(sample); })) {
            results_.caveats.push_back(filled(
                translate("bench",
                          "Stolen time was not measured, so no run is known to be undisturbed. %1"),
                *whyNot));
        }
        progress_.stage = Stage::SettingUp;
        if (plan_.usesShell()) {
            timeShell();
        }
    }

    void timeShell() {
        constexpr std::size_t mostStarts = 50;
        std::vector<Run>& starts = shellStarts_.runs;
        for (const std::uint64_t limitNs = monotonicNs() + secondNs;
             starts.size() < 3 || (starts.size() < mostStarts && monotonicNs() < limitNs);) {
            add(shellStarts_, await(timed_, commands_, plan_.shell, Role::Shell, 60 * secondNs));
        }
        settle();
        for (Run& start : starts) {
            start.wallNs -= std::min(start.wallNs, start.stolen.value_or(Stolen{}).ns);
        }
        for (const auto time : {&Run::wallNs, &Run::userNs, &Run::systemNs}) {
            shell_.*time = static_cast<std::uint64_t>(medianOf(timesOf(starts, time)) * 1e9);
        }
        results_.shellNs = shell_.wallNs;
    }

    Run runOf(const Timing& timing) const {
        const auto less = [](std::uint64_t ns, std::uint64_t byNs) {
            return ns - std::min(ns, byNs);
        };
        return {less(timing.endNs - timing.startNs, shell_.wallNs),
                less(timing.userNs, shell_.userNs), less(timing.systemNs, shell_.systemNs),
                exitStatusOf(timing.waitStatus), timing.leftovers};
    }

    void runAside(std::size_t index) {
        if (const std::string name = printable(untimedOf(plan_).at(index)); !name.empty()) {
            await(aside_, index, name, Role::Aside, plan_.timeoutNs);
        }
    }

    void add(Series& series, const Timing& timing) {
        pending_.push_back({&series, series.runs.size(), timing});
        series.runs.push_back(runOf(timing));
    }

    void settle() {
        while (isUnsettled()) {
            pump(-1);
        }
    }

    Timing await(Runner& runner, std::size_t command, const std::string& name, Role role,
                 std::optional<std::uint64_t> limitNs) {
        running_ = name;
        requestNs_ = monotonicNs();
        isTimed_ = &runner == &timed_;
        runner.start(command);
        while (true) {
            pump(runner.fd());
            if (const auto timing = runner.take()) {
                running_.clear();
                requireSuccess(*timing, name, role);
                return *timing;
            }
            if (limitNs && monotonicNs() - requestNs_ > *limitNs) {
                throw timeoutOf(name, role, *limitNs, plan_.timeoutNs.has_value());
            }
        }
    }

    /// How long a first run may take, nobody can tell.
    Timing runOnce(std::size_t command) {
        const std::uint64_t beganNs = monotonicNs();
        if (!plan_.prepare.empty()) {
            runAside(2 + std::min(command, plan_.prepare.size() - 1));
        }
        std::uint64_t& longestNs = longestNs_[command];
        const auto usualNs =
            longestNs != 0 ? std::optional(std::max(20 * longestNs, 60 * secondNs)) : std::nullopt;
        const Timing timing = await(timed_, command, plan_.nameOf(command),
                                    plan_.ignoresFailure ? Role::MayFail : Role::Command,
                                    plan_.timeoutNs ? plan_.timeoutNs : usualNs);
        site_.check();
        longestNs = std::max(longestNs, timing.endNs - timing.startNs);
        ++progress_.done;
        spentNs_[command] = {spentNs_[command].first + monotonicNs() - beganNs,
                             spentNs_[command].second + 1};
        return timing;
    }

    /// Until each of the series from `first` on has so many runs. They take turns, and every second
    /// round goes backwards, so that none always follows another.
    void alternate(std::size_t first, const std::vector<std::size_t>& goals) {
        for (bool goesOn = true; std::exchange(goesOn, false);
             isBackwards_ = isBackwards_ != goesOn) {
            for (std::size_t turn = 0; turn < commands_; ++turn) {
                const std::size_t command = isBackwards_ ? commands_ - 1 - turn : turn;
                if (Series& series = results_.series[first + command];
                    series.runs.size() < goals[command]) {
                    add(series, runOnce(command));
                    goesOn = true;
                }
            }
        }
    }

    void setCondition(bool isControl) {
        if (plan_.againstUnprotected && site_.isProtected() == isControl) {
            site_.setProtected(!isControl);
            for (const std::uint64_t calmNs = monotonicNs() + (3 * sampleNs);
                 monotonicNs() < calmNs;) {
                pump(-1); // The scheduler has other programs to move.
            }
        }
    }

    void fill(bool isControl, std::size_t goal) {
        setCondition(isControl);
        alternate(isControl ? commands_ : 0, std::vector(commands_, goal));
    }

    void warmUp() {
        progress_ = {Stage::WarmingUp, 0, plan_.warmup * commands_};
        while (progress_.done < progress_.total) {
            runOnce(progress_.done % commands_);
        }
    }

    /// A change of protection takes long, so the two conditions alternate in four blocks each.
    void measure() {
        constexpr double usualSeconds = 3;
        constexpr double fewestRuns = 10;
        wanted_ = plan_.runs;
        progress_ = {Stage::Measuring, 0, wanted_ * results_.series.size()};
        if (wanted_ == 0) { // A tenth of the time tells how many runs fit into it.
            const double trialSeconds = usualSeconds / 10 * static_cast<double>(commands_);
            const std::uint64_t beganNs = monotonicNs();
            for (std::size_t goal = 1; secondsOf(monotonicNs() - beganNs) < trialSeconds; ++goal) {
                fill(false, goal);
            }
            wanted_ = static_cast<std::size_t>(std::clamp(
                usualSeconds / secondsPerRun().value_or(1), fewestRuns, double{Plan::maxRuns}));
            progress_.total = wanted_ * results_.series.size();
        }
        const std::size_t blocks = plan_.againstUnprotected ? std::min<std::size_t>(wanted_, 4) : 1;
        for (std::size_t block = 1; block <= blocks; ++block) {
            for (const bool isControl : {block % 2 == 0, block % 2 != 0}) {
                if (!isControl || plan_.againstUnprotected) {
                    fill(isControl, wanted_ * block / blocks);
                }
            }
        }
    }

    /// Each command gets at most as many runs again.
    void repeatDisturbed() {
        for (Series& series : results_.series) {
            series.planned = series.runs.size();
        }
        while (true) {
            settle();
            judge();
            progress_ = {Stage::Repeating};
            std::vector<std::size_t> goals;
            for (const Series& series : std::span(results_.series).first(commands_)) {
                const std::size_t lacking = wanted_ - std::min(wanted_, series.undisturbed());
                goals.push_back(std::min(series.runs.size() + lacking,
                                         wanted_ + std::max<std::size_t>(wanted_, 3)));
                progress_.total += goals.back() - series.runs.size();
            }
            if (progress_.total == 0) {
                return;
            }
            setCondition(false);
            alternate(0, goals);
        }
    }

    std::optional<double> secondsPerRun() const {
        double sum = 0;
        for (const auto& [ns, runs] : spentNs_) {
            if (runs == 0) {
                return std::nullopt;
            }
            sum += secondsOf(ns / runs);
        }
        return sum / static_cast<double>(commands_);
    }

    bool isUnsettled() const { return !pending_.empty() && site_.isTraced(); }

    void onSample(const Sample& sample) {
        meter_.add(sample);
        for (; !pending_.empty() && meter_.covers(pending_.front().timing.endNs);
             pending_.pop_front()) {
            const auto& [series, run, timing] = pending_.front();
            series->runs[run].stolen = meter_.take(timing.startNs, timing.endNs);
        }
        if (isTimed_ && !running_.empty() && sample.monotonicNs > requestNs_ + (2 * secondNs)) {
            meter_.condense(requestNs_ + secondNs, sample.monotonicNs - secondNs);
        }
        if (pending_.empty() && requestNs_ != 0) { // Warming up leaves nothing to keep.
            meter_.take(0, requestNs_);
        }
    }

    void judge() {
        for (Series& series : results_.series) {
            series.judge();
        }
    }

    /// With many runs, judging them takes a while, and is done more seldom.
    void pump(int wakeFd) {
        site_.pump(wakeFd);
        stopIfCancelled();
        const std::uint64_t nowNs = monotonicNs();
        if (nowNs < nextNewsNs_) {
            return;
        }
        judge();
        progress_.secondsInThisRun = running_.empty() ? 0 : secondsOf(nowNs - requestNs_);
        if (const auto seconds = secondsPerRun(); seconds && progress_.total > progress_.done) {
            progress_.secondsLeft =
                (*seconds * static_cast<double>(progress_.total - progress_.done)) -
                std::min(progress_.secondsInThisRun, *seconds);
        }
        benchmark_.onProgress(progress_, results_);
        nextNewsNs_ = nowNs + std::max(sampleNs, 50 * (monotonicNs() - nowNs));
    }

    void addCaveats() {
        judge();
        if (const auto flaw = site_.flaw()) {
            results_.caveats.push_back(
                filled(translate("bench", "Some stolen time may be missing. %1"), *flaw));
        }
        if (meter_.unlisted() > 0) {
            results_.caveats.push_back(
                filled(translate("bench", "%1 short interruptions were too many to list. Their "
                                          "share of each run is an estimate."),
                       formatCount(meter_.unlisted())));
        }
    }

    const Benchmark& benchmark_;
    const Plan& plan_;
    std::size_t commands_;
    Runner timed_;
    Runner aside_; // It prepares, on the other CPUs.
    Site site_;
    StolenTimeMeter meter_;
    Results results_;
    Progress progress_;
    Series shellStarts_;
    Run shell_;
    std::size_t wanted_ = 0; // Undisturbed runs of each command.
    std::deque<Pending> pending_;
    std::vector<std::uint64_t> longestNs_; // By command.
    std::vector<std::pair<std::uint64_t, std::uint64_t>>
        spentNs_;         // Likewise, and in how many runs.
    std::string running_; // Its name.
    std::uint64_t requestNs_ = 0;
    std::uint64_t nextNewsNs_ = 0;
    bool isSetUp_ = false;
    bool isTimed_ = false;
    bool isBackwards_ = false;
};

std::string roughly(double seconds) {
    return seconds < 100 ? filled(translate("bench", "%1 s"), std::max(std::lround(seconds), 1L))
                         : filled(translate("bench", "%1 min"), std::lround(seconds / 60));
}

} // namespace

double Progress::share() const {
    return total == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total);
}

std::string Progress::text() const {
    constexpr double longRunSeconds = 2;
    const std::array stages{translate("bench", "Starting"), translate("bench", "Setting up"),
                            translate("bench", "Warming up"), translate("bench", "Measuring"),
                            translate("bench", "Repeating disturbed runs")};
    std::string words = stages.at(static_cast<std::size_t>(stage));
    if (total > 0) {
        words = filled(translate("bench", "%1: %2 of %3"), words, formatCount(done),
                       formatCount(total));
    }
    if (secondsLeft && done < total) {
        words = filled(translate("bench", "%1, about %2 left"), words, roughly(*secondsLeft));
    }
    return secondsInThisRun < longRunSeconds
               ? words
               : filled(translate("bench", "%1 (this run: %2)"), words, roughly(secondsInThisRun));
}

void Benchmark::check() const {
    plan.check();
    const Machine machine = Machine::read();
    const CpuSet taken = protectedCpus();
    machine.requireOnline(plan.cpus);
    if (!plan.onlyObserves) {
        machine.requireHousekeeping(plan.reserved, taken - plan.reserved);
    }
    if ((plan.againstUnprotected || plan.onlyObserves) && taken.intersects(plan.cpus)) {
        throw Error(
            ErrorKind::Conflict,
            filled(translate("bench", "Unprotected runs cannot be made on %1, which is protected "
                                      "already. Release it, or choose another core."),
                   (taken & plan.cpus).label()));
    }
}

Results Benchmark::run() const {
    check();
    return Session(*this).perform();
}

} // namespace coreshield::bench
