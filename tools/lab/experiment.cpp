#include "tools/lab/experiment.h"

#include "base/clock.h"
#include "base/rows.h"
#include "base/translation.h"
#include "client/live_recording.h"
#include "client/protect_and_admit.h"
#include "system/kernel.h"
#include "system/machine.h"
#include "system/reservation.h"
#include "tools/lab/lesson.h"
#include "tools/lab/loads.h"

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
    explicit Run(const Experiment& experiment) : experiment_(experiment) {
        progress_.findings = {.cpu = experiment.cpu,
                              .protectedCpus =
                                  Machine::read().protectable({experiment.cpu}, protectedCpus()),
                              .kernel = readValue("/proc/sys/kernel/osrelease"),
                              .unixMs = unixTimeNs() / 1'000'000,
                              .secondsPerStep = experiment.stepLength.count()};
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
            recording_.mark(translate("lab", "Rivals start"));
            rivals_ = startRivals(experiment_.cpu);
            measure();
            begin(Step::Shielded);
            recording_.mark(translate("lab", "Protecting"));
            // Pinned there, it would be moved off as an intruder just before its admission.
            kernel().setAffinity(progress_.spinner, Machine::read().online - protectedCpus());
            protect({{{experiment_.cpu}, WorkloadName::of({progress_.spinner})}});
            measure();
        });
        const auto recorded = recording_.end(); // Also if the lab has failed.
        if (!recorded.valueOr("").empty()) {
            experiment_.onRecordingNews(recorded.value());
        }
        enter(Stage::CleaningUp);
        rivals_.clear();
        spinner_.reset();
        awaitRelease();
        outcome.value();
        recorded.value();
        return progress_.findings;
    }

private:
    const CpuSet& cpusToProtect() const { return progress_.findings.protectedCpus; }
    StepFindings& current() { return progress_.findings.steps.back(); }

    void enter(Stage stage) {
        progress_.stage = stage;
        experiment_.onProgress(progress_);
    }

    void begin(Step step) {
        progress_.findings.steps.push_back({.step = step});
        enter(Stage::Preparing);
    }

    void onStatus(const Status& status) {
        status_ = status;
        recording_.add(status);
    }

    void pump() {
        client_.pump(samplePeriod);
        if (recording_.hasFailed()) {
            recording_.end().value();
        }
        if (experiment_.isCancelled()) {
            throw Error(ErrorKind::Cancelled, translate("lab", "The lab was cancelled."));
        }
        if (helperLeft_) {
            throw Error(ErrorKind::NoHelper,
                        translate("lab", "The Core Shield helper stopped. Start the lab again."));
        }
    }

    /// As Client::await(), but the user can cancel it.
    template <class T = std::monostate>
    T call(auto method, const auto&... arguments) {
        return client_.awaitWith<T>([this] { pump(); }, method, arguments..., Prompt::IfNeeded);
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
        if (outcome.ok() && !*answered) {
            throw Error(ErrorKind::TryAgain,
                        translate("lab", "The lab has ended, but the helper does not answer. Check "
                                         "\"systemctl status core-shield-helper\"."));
        }
    }

    void protect(std::vector<ProtectJob::Workload> workloads) {
        const auto outcome = call<ProtectJob::Outcome>(
            protectAndAdmit, ProtectJob{cpusToProtect(), true, {}, std::move(workloads)});
        // A status that came by signal meanwhile is the later one.
        if (outcome.status && !status_.cpus.includes(cpusToProtect())) {
            onStatus(*outcome.status);
        }
        if (const auto failure = outcome.failure()) {
            throw Error(*failure);
        }
    }

    /// A trial brings the password to the start, where it covers watching too, and finds a machine
    /// that cannot protect before two steps are spent.
    void tryProtection() {
        enter(Stage::Authorizing);
        experiment_.authorize([this] { protect({}); });
        enter(Stage::Preparing);
        requireFeature(status_, feature::monitor);
        call(&Client::endLeases);
    }

    void watchSpinner() {
        progress_.spinner = spinner_.emplace(Load::Kind::Spinner, experiment_.cpu).pid();
        const CpuSet cpus{experiment_.cpu};
        status_ = experiment_.recording ? call<Status>(&Client::trace, cpus, progress_.spinner,
                                                       TraceOptions{.starts = true})
                                        : call<Status>(&Client::subscribe, cpus, progress_.spinner);
        requireFeature(status_, feature::monitor);
        if (experiment_.recording) {
            recording_.begin(*experiment_.recording, {.label = experiment_.label, .cpus = cpus},
                             status_, experiment_.onRecordingNews);
        }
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
        recording_.mark(titleOf(current().step));
        enter(Stage::Measuring);
        while (current().seconds() < experiment_.stepLength.count()) {
            pump();
            requireFairConditions();
        }
        progress_.stage = Stage::Preparing;
        current().scaleTo(experiment_.stepLength.count());
    }

    void requireFairConditions() {
        std::string problem;
        if (!spinner_ || !spinner_->isRunning() ||
            !std::ranges::all_of(rivals_, &Load::isRunning)) {
            problem = translate("lab", "One of the lab's programs was ended from outside.");
        } else if (wentOffline_) {
            problem = translate("lab", "The CPU went offline.");
        } else if (current().step == Step::Shielded &&
                   status_.stateOf(cpusToProtect()) != State::Protected) {
            problem = translate("lab", "The protection did not hold.");
        } else if (current().step != Step::Shielded && status_.cpus.intersects(cpusToProtect())) {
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
        recording_.add(sample);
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
        experiment_.onProgress(progress_);
    }

    void onIntruders(const IntruderReport& news) {
        recording_.add(news);
        for (const Intruder& row : news.intruders) {
            if (row.outcome == Outcome::Refused && contains(rivals_, row.pid, &Load::pid)) {
                refused_ = row.count; // Only the intruder asks.
            }
        }
    }

    const Experiment& experiment_;
    Client client_;
    Progress progress_;
    Status status_;
    LiveRecording recording_;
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
        throw Error(ErrorKind::InvalidArgument, "A step of the lab lasts {} to {} seconds, not {}.",
                    shortestStep.count(), longestStep.count(), stepLength.count());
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
