#include "client/experiment.h"

#include "client/client.h"
#include "common/clock.h"
#include "common/kernel/kernel_status.h"
#include "common/lab/lesson.h"
#include "common/lab/loads.h"
#include "common/recording/recorder.h"
#include "common/translation.h"

#include <fmt/core.h>

namespace coreshield::lab {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Stage = Progress::Stage;

/// For the scheduler to settle, and for samples of the step before to drain.
constexpr auto settlingTime = 700ms;
constexpr auto longestSilence = 20s;

class Run {
public:
    explicit Run(const Experiment& plan) : plan_(plan) {
        progress_.findings = {
            .cpu = plan.cpu,
            .protectedCpus = Machine::read().protectable({plan.cpu}, coreshield::protectedCpus()),
            .kernel = readValue("/proc/sys/kernel/osrelease"),
            .unixMs = unixTimeNs() / 1'000'000,
            .secondsPerStep = plan.stepLength.count()};
        client_.listen({.sample = [this](const Sample& sample) { onSample(sample); },
                        .status = [this](const Status& status) { onStatus(status); },
                        .intruders = [this](const IntruderReport& news) { onIntruders(news); },
                        .helperLeft = [this] { helperLeft_ = spinner_.has_value(); }});
    }

    Findings perform() {
        const auto outcome = attempt([this] {
            tryProtection();
            watchSpinner();
            begin(Step::Baseline);
            measure();
            begin(Step::Unshielded);
            record({.mark = translate("lab", "Rivals start")});
            rivals_ = startRivals(plan_.cpu);
            measure();
            begin(Step::Shielded);
            record({.mark = translate("lab", "Protecting")});
            shieldSpinner();
            measure();
        });
        endRecording();
        enter(Stage::CleaningUp);
        rivals_.clear();
        spinner_.reset();
        awaitRelease();
        outcome.value();
        requireRecorded();
        return progress_.findings;
    }

private:
    const CpuSet& guarded() const { return progress_.findings.protectedCpus; }
    StepFindings& current() { return progress_.findings.steps.back(); }

    void enter(Stage stage) {
        progress_.stage = stage;
        plan_.onProgress(progress_);
    }

    void begin(Step step) {
        progress_.findings.steps.push_back({.step = step});
        enter(Stage::Preparing);
    }

    void record(const recording::Change& change) {
        if (recorder_) {
            recorder_->note(change);
        }
    }

    /// However the lab ends, what it has recorded is whole.
    void endRecording() {
        if (recorder_) {
            recorder_->finish();
            if (!recorder_->failure()) {
                plan_.onRecordingNews(recorder_->outcome());
            }
        }
    }

    void requireRecorded() const {
        if (const auto failure = recorder_ ? recorder_->failure() : std::nullopt) {
            throw Error(*failure);
        }
    }

    void onStatus(const Status& status) {
        status_ = status;
        record({.status = status});
    }

    void pump() {
        client_.pump(samplePeriod);
        requireRecorded();
        if (plan_.isCancelled()) {
            throw Error(ErrorKind::Cancelled, translate("lab", "The lab was cancelled."));
        }
        if (helperLeft_) {
            throw Error(ErrorKind::NoHelper,
                        translate("lab", "The Core Shield helper stopped. Start the lab again."));
        }
    }

    /// As Client::await, but open to cancelling.
    template <class T = std::monostate>
    T call(auto method, const auto&... arguments) {
        const auto answer = std::make_shared<std::optional<Result<T>>>();
        (client_.*method)(arguments..., Prompt::IfNeeded,
                          [answer](const Result<T>& result) { *answer = result; });
        while (true) {
            if (const auto& result = *answer) {
                return result->value();
            }
            pump();
        }
    }

    /// So that the CPUs are free on return. If the call fails, disconnecting does the same.
    void awaitRelease() {
        const auto answered = std::make_shared<bool>(false);
        const auto limit = Clock::now() + longestSilence;
        const auto outcome = attempt([&] {
            client_.endLeases(Prompt::Never, [answered](const Result<>&) { *answered = true; });
            while (!*answered && Clock::now() < limit) {
                client_.pump(samplePeriod);
            }
        });
        if (outcome.error() == nullptr && !*answered) {
            throw Error(ErrorKind::TryAgain,
                        translate("lab", "The lab has ended, but the helper does not answer. Check "
                                         "\"systemctl status core-shield-helper\"."));
        }
    }

    void protect() { onStatus(call<Status>(&Client::protect, guarded(), true, ProtectOptions{})); }

    static void requireMonitor(const Status& status) {
        if (const Note* why = status.whyUnavailable(feature::monitor)) {
            throw Error(ErrorKind::Unsupported, why->text());
        }
    }

    /// A trial brings the password to the start, where it covers watching too, and finds a machine
    /// that cannot protect before two steps are spent.
    void tryProtection() {
        enter(Stage::Authorizing);
        plan_.authorize([this] { protect(); });
        enter(Stage::Preparing);
        requireMonitor(status_);
        call(&Client::endLeases);
    }

    void watchSpinner() {
        progress_.spinner = spinner_.emplace(Load::Kind::Spinner, plan_.cpu).pid();
        const CpuSet cpus{plan_.cpu};
        status_ = plan_.recording ? call<Status>(&Client::trace, cpus, progress_.spinner,
                                                 TraceOptions{.starts = true})
                                  : call<Status>(&Client::subscribe, cpus, progress_.spinner);
        requireMonitor(status_);
        if (plan_.recording) {
            recorder_.emplace(*plan_.recording,
                              recording::Header{.label = plan_.label,
                                                .cpus = cpus,
                                                .machine = recording::MachineDescription::read()},
                              plan_.onRecordingNews);
            record({.status = status_});
        }
    }

    void shieldSpinner() {
        protect();
        call(&Client::admit, CpuSet{plan_.cpu}, Subject::of({progress_.spinner}));
    }

    std::uint64_t rivalsCpuNs() const {
        std::uint64_t sum = 0;
        for (const Load& rival : rivals_) {
            sum += rival.cpuTimeNs();
        }
        return sum;
    }

    void measure() {
        for (const auto settled = Clock::now() + settlingTime; Clock::now() < settled;) {
            pump();
        }
        rivalsCpuBeforeNs_ = rivalsCpuNs();
        refusedBefore_ = refused_;
        lastSample_ = Clock::now();
        record({.mark = titleOf(current().step)});
        enter(Stage::Measuring);
        while (current().seconds() < plan_.stepLength.count()) {
            pump();
            requireFairConditions();
        }
        progress_.stage = Stage::Preparing;
    }

    void requireFairConditions() {
        std::string problem;
        if (!spinner_ || !spinner_->isRunning() ||
            !std::ranges::all_of(rivals_, &Load::isRunning)) {
            problem = translate("lab", "One of the lab's programs was ended from outside.");
        } else if (wentOffline_) {
            problem = translate("lab", "The CPU went offline.");
        } else if (current().step == Step::Shielded &&
                   status_.stateOf(guarded()) != State::Protected) {
            problem = translate("lab", "The protection did not hold.");
        } else if (current().step != Step::Shielded && status_.cpus.intersects(guarded())) {
            problem = translate("lab", "Someone else protected the core.");
        } else if (Clock::now() - lastSample_ > longestSilence) {
            problem = translate("lab", "The helper stopped sending samples.");
        }
        if (!problem.empty()) {
            throw Error(
                ErrorKind::Failed,
                filled(translate("lab", "%1 The figures would mislead, so start the lab again."),
                       problem));
        }
    }

    void onSample(const Sample& sample) {
        if (recorder_) {
            recorder_->add(sample);
        }
        wentOffline_ = wentOffline_ || sample.offlineText();
        if (progress_.stage != Stage::Measuring || sample.cpus.empty() ||
            sample.cpus[0].intervalNs == 0) {
            return;
        }
        lastSample_ = Clock::now();
        progress_.findings.lostEvents += sample.lostEvents;
        StepFindings& step = current();
        step.add(sample.cpus[0]);
        step.rivalsCpuNs = std::max(rivalsCpuNs(), rivalsCpuBeforeNs_) - rivalsCpuBeforeNs_;
        if (step.step == Step::Shielded && status_.whyUnavailable(feature::shield) == nullptr) {
            step.refusedAttempts = refused_ - refusedBefore_;
        }
        plan_.onProgress(progress_);
    }

    void onIntruders(const IntruderReport& news) {
        record({.intruders = news});
        for (const Intruder& row : news.intruders) {
            if (row.outcome == Outcome::Refused &&
                std::ranges::count(rivals_, row.pid, &Load::pid) > 0) {
                refused_ = row.count; // Only the intruder asks.
            }
        }
    }

    const Experiment& plan_;
    Client client_;
    Progress progress_;
    Status status_;
    std::optional<recording::Recorder> recorder_;
    std::optional<Load> spinner_;
    std::vector<Load> rivals_;
    std::uint64_t rivalsCpuBeforeNs_ = 0;
    std::uint64_t refused_ = 0;
    std::uint64_t refusedBefore_ = 0;
    Clock::time_point lastSample_;
    bool helperLeft_ = false;
    bool wentOffline_ = false;
};

} // namespace

double Progress::share() const {
    double done = 0;
    for (const StepFindings& step : findings.steps) {
        done += std::min(step.seconds() / findings.secondsPerStep, 1.0);
    }
    return done / allSteps.size();
}

void Experiment::check() const {
    if (stepLength < shortestStep || stepLength > longestStep) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("A step of the lab lasts {} to {} seconds, not {}.",
                                shortestStep.count(), longestStep.count(), stepLength.count()));
    }
    if (recording) {
        recording::Recorder::check(*recording);
    }
    const Machine machine = Machine::read();
    const CpuSet taken = protectedCpus();
    machine.requireOnline({cpu});
    if (taken.contains(cpu)) {
        throw Error(ErrorKind::Conflict,
                    filled(translate("lab", "The lab begins on an open core, and CPU %1 is "
                                            "protected. Release it, or choose another CPU."),
                           std::to_string(cpu)));
    }
    machine.requireHousekeeping({cpu}, taken);
}

Findings Experiment::run() const {
    check();
    return Run(*this).perform();
}

} // namespace coreshield::lab
