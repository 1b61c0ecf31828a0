#include "gui/session/session.h"

#include "base/clock.h"
#include "base/rows.h"
#include "gui/style/format.h"
#include "recording/digest.h"
#include "system/kernel_status.h"

#include <cmath>

namespace coreshield {
namespace {

constexpr std::chrono::milliseconds tickPeriod{500};
constexpr std::chrono::milliseconds backgroundPeriod{1000};

} // namespace

Session::Session(const CpuSet& cpus, Pid workload, const Path& root)
    : root_(root), machineState_(Topology::read(root)), status_(statusFromKernel()),
      startedNs_(monotonicNs()), poller_(root, machine().online) {
    connect(&link_, &HelperLink::sampled, this, &Session::onSample);
    connect(&link_, &HelperLink::statusChanged, this, &Session::setStatus);
    connect(&link_, &HelperLink::intrudersChanged, this, &Session::onIntruders);
    connect(&link_, &HelperLink::linkChanged, this, &Session::onLink);
    connect(&link_, &HelperLink::traceAnswered, this, &Session::onTrace);
    connect(&poller_, &MachinePoller::topologyChanged, this, &Session::onTopology);
    connect(&poller_, &MachinePoller::measured, this, &Session::onNoise);
    connect(&ticker_, &QTimer::timeout, this, &Session::tick);
    ticker_.start(tickPeriod);

    formatter_.unixNs = [this](std::uint64_t momentNs) { // As the clock stood then.
        const double since = timeline().clockOffset(secondsOf(monotonicNs())) -
                             timeline().clockOffset(secondsOf(momentNs));
        return unixNsAt(momentNs) - static_cast<std::uint64_t>(std::llround(since * 1e9));
    };
    machineState_.advise(status_.cpus | foreignCpus());
    selection_ = cpus.empty() ? likelyCpus() : cpus;
    target_ = machine().protectable(selection_, status_.cpus);
    setWorkload(workload, workload != 0 ? qt(requireProcess(workload)) : QString());
    awaitsAdvice_ = cpus.empty() && workload == 0;
}

CpuSet Session::likelyCpus() const {
    const CpuSet& online = machine().online;
    if (status_.cpus.intersects(online)) {
        return status_.cpus & online;
    }
    const auto& advice = machineState_.recommendation();
    return advice ? advice->cpus : CpuSet{online.list().back()};
}

QString Session::obstacle() const {
    if (whyNoEbpf_ && whyNoEbpf_->kind() == ErrorKind::NoHelper) {
        return qt(whyNoEbpf_->what());
    }
    const Note* why = status_.whyUnavailable(feature::protection);
    return why != nullptr ? qt(why->text()) : QString();
}

CpuSet Session::held() const {
    CpuSet cpus;
    for (const ProtectionStatus& protection : status_.protections) {
        if (protection.cpus.intersects(selection_)) {
            cpus = cpus | protection.cpus;
        }
    }
    return cpus;
}

void Session::select(const CpuSet& cpus) {
    awaitsAdvice_ = false;
    if (!cpus.empty() && cpus != selection_ && isIdle()) {
        selection_ = cpus;
        target_ = machine().protectable(selection_, status_.cpus);
        history_ = History();
        setWorkload(0); // One picked for other CPUs would be moved to these by the next Protect.
        Q_EMIT selectionChanged();
    }
}

void Session::setWorkload(Pid pid, const QString& name) {
    workload_ = pid;
    workloadName_ = name;
    awaitsAdvice_ = false;
    watch(Prompt::Never);
    restartRecent();
    Q_EMIT stateChanged();
}

void Session::setActivity(Activity activity, const CpuSet& releasing) {
    const bool wasLab = std::exchange(activity_, activity) == Activity::Lab;
    releasing_ = releasing;
    awaitsAdvice_ = false;
    const bool isLocked = needsUnlock() || (whyNoTrace_ && whyNoTrace_->isAboutAuthorization());
    if (isIdle() && (wasLab || isLocked)) {
        watch(Prompt::Never); // The password for a change covers watching and tracing too.
    }
    Q_EMIT stateChanged();
}

/// A trace makes each interrupt a little longer, so the lab gets none unasked.
bool Session::wantsTrace() const {
    return trace_ && selection_.size() <= mostTracedCpus &&
           (activity_ != Activity::Lab || traceWasAsked_);
}

void Session::watch(Prompt prompt, Prompt tracePrompt) {
    auto trace = wantsTrace() ? trace_ : std::nullopt;
    if (!trace) {
        isTracing_ = false;
        whyNoTrace_.reset();
    }
    if (wantsExits_) {
        (trace ? *trace : trace.emplace(TraceOptions{.interruptions = false})).vms = true;
    }
    link_.watch(selection_, workload_, prompt, trace, tracePrompt);
}

void Session::setInBackground(bool is) {
    if (std::exchange(isInBackground_, is) != is) {
        link_.batchSamples(is ? backgroundPeriod / samplePeriod : 1);
        ticker_.start(is ? backgroundPeriod : tickPeriod);
    }
}

void Session::setTracing(std::optional<TraceOptions> options, Prompt prompt) {
    trace_ = std::move(options);
    traceWasAsked_ = prompt == Prompt::IfNeeded;
    watch(Prompt::Never, prompt);
    Q_EMIT stateChanged();
}

void Session::setCountingExits(bool wanted) {
    wantsExits_ = wanted;
    isCountingExits_ = false;
    whyNoExits_.reset();
    watch(Prompt::Never, wanted ? Prompt::IfNeeded : Prompt::Never);
    Q_EMIT stateChanged();
}

void Session::onTrace(const std::optional<Error>& whyNot) {
    if (wantsExits_ && whyNot) {
        wantsExits_ = isCountingExits_ = false;
        whyNoExits_ = whyNot;
        watch(Prompt::Never); // Or the feed would ask for them again when the helper restarts.
        Q_EMIT stateChanged();
    }
    if (wantsTrace()) { // Or else it answers an earlier wish.
        isTracing_ = !whyNot;
        whyNoTrace_ = whyNot;
        Q_EMIT stateChanged();
    }
}

void Session::restartRecent() {
    lastChange_ = secondsOf(monotonicNs()) + std::chrono::duration<double>(samplePeriod).count();
    recent_.emplace();
}

const Totals::Sum& Session::recent() const {
    return recent_ ? *recent_ : recent_.emplace(history_.totals.within(recentSpan_));
}

void Session::tick() {
    if (workload_ != 0 && !TaskStat::read({workload_, workload_})) {
        if (isIdle()) {
            Q_EMIT workloadEnded(tr("The workload, %1, has ended.").arg(workloadName_));
            mark({.monotonicNs = monotonicNs(), .text = tr("Workload ended").toStdString()});
        }
        setWorkload(0);
    }
    const double now = timeline().span().to;
    recentSpan_ = {std::max(now - recentSeconds, lastChange_), now};
    recent_.reset();
    Q_EMIT ticked();
}

void Session::onTopology(const Topology& topology) {
    const bool wasAway = !machine().online.includes(selection_);
    machineState_.setTopology(topology);
    machineState_.advise(status_.cpus | foreignCpus());
    Q_EMIT topologyChanged();
    if (wasAway && whyNoEbpf_) { // A helper that restarted meanwhile has refused the CPU.
        watch(Prompt::Never);
    }
    target_ = machine().protectable(selection_, status_.cpus);
    Q_EMIT stateChanged();
}

void Session::onNoise(const NoiseByCpu& noise) {
    machineState_.add(noise);
    machineState_.advise(status_.cpus | foreignCpus());
    if (awaitsAdvice_) {
        select(likelyCpus());
    }
    Q_EMIT polled();
}

void Session::onSample(const Sample& sample) {
    // Otherwise it was under way when the selection changed.
    if (std::ranges::equal(sample.cpus, selection_.list(), {}, &CpuSample::cpu)) {
        history_.timeline.setClock(secondsOf(monotonicNs()), unixTimeNs() / 1'000'000);
        history_.add(sample);
        if (wantsExits_ && sample.cpus.front().exitsIntervalNs &&
            !std::exchange(isCountingExits_, true)) {
            restartRecent();
        }
    }
}

void Session::setStatus(const Status& status) {
    const Status before = std::exchange(status_, status);
    if (status.stateOf(selection_) != before.stateOf(selection_)) {
        restartRecent();
    }
    for (const auto& marker :
         recording::Marker::between(before.cpus, status.cpus, selection_, monotonicNs())) {
        mark(marker);
    }
    if (status.cpus != before.cpus) {
        target_ = machine().protectable(selection_, status_.cpus);
        machineState_.advise(status_.cpus | foreignCpus());
    }
    if (const Note* why = status.whyUnavailable(feature::vms); why != nullptr && wantsExits_) {
        setCountingExits(false);
        whyNoExits_ = Error(ErrorKind::Unsupported, why->text());
    }
    reportEnds(before);
    reportLosses(before);
    Q_EMIT stateChanged();
}

void Session::refreshStatus(std::function<void()> done) {
    constexpr std::chrono::seconds patience{20};
    const auto waiting = std::make_shared<std::function<void()>>(std::move(done));
    const auto finish = [this, waiting](const Status* answer) {
        if (const auto then = std::exchange(*waiting, {})) {
            if (answer != nullptr) {
                setStatus(*answer);
            } else if (protectedCpus() != status_.cpus) { // It knows fewer details.
                setStatus(statusFromKernel());
            }
            then();
        }
    };
    link_.call<Status>(
        [finish](const Result<Status>& answer) { finish(answer.ok() ? &answer.value() : nullptr); },
        &Client::status, Prompt::Never);
    QTimer::singleShot(patience, this, [finish] { finish(nullptr); });
}

void Session::reportEnds(const Status& before) {
    for (const ProtectionStatus& old : before.protections) {
        const auto now = std::ranges::find(status_.protections, old.cpus, &ProtectionStatus::cpus);
        for (const WorkloadStatus& workload : old.workloads) {
            if (isIdle() && now != status_.protections.end() &&
                workload.cpus.intersects(selection_) &&
                !contains(now->workloads, workload.name, &WorkloadStatus::name)) {
                Q_EMIT workloadEnded(tr("%1 has ended, or was withdrawn. %2 stays protected.")
                                         .arg(qt(workload.label()), cpusText(workload.cpus)));
            }
        }
    }
}

void Session::reportLosses(const Status& before) {
    for (const ProtectionStatus& old : before.protections) {
        const auto now = std::ranges::find(status_.protections, old.cpus, &ProtectionStatus::cpus);
        if (old.cpus.intersects(releasing_)) {
            continue;
        }
        // A lease ends with its program, which is no news.
        if (now == status_.protections.end() && old.persistent) {
            Q_EMIT protectionLost(tr("The protection of %1 has ended: it was released elsewhere, "
                                     "or the helper was stopped.")
                                      .arg(cpusText(old.cpus)));
        } else if (now != status_.protections.end() && now->state < old.state) {
            Q_EMIT protectionLost(qt(now->problem));
        } else if (now != status_.protections.end() && now->state > old.state &&
                   status_.stateOf(status_.cpus) == State::Protected) {
            Q_EMIT protectionMended();
        }
    }
}

void Session::onIntruders(const IntruderReport& news) {
    for (const Intruder& row : intruders_.merge(news)) {
        if (row.lastMonotonicNs >= startedNs_) {
            markIntruder(row, secondsOf(row.lastMonotonicNs));
            Q_EMIT intruded(row);
        }
    }
    Q_EMIT intrudersChanged();
}

void Session::onLink(const std::optional<Error>& whyNot) {
    if (whyNot && whyNot->kind() == ErrorKind::InvalidArgument && workload_ != 0) {
        if (activity_ != Activity::Lab) { // A cancelled lab takes its spinner away.
            Q_EMIT failed(qt(whyNot->what()));
        }
        setWorkload(0);
        return;
    }
    if (whyNot.has_value() != whyNoEbpf_.has_value()) {
        restartRecent();
    }
    whyNoEbpf_ = whyNot;
    isTracing_ = isTracing_ && !whyNot;
    isCountingExits_ = isCountingExits_ && !whyNot;
    Q_EMIT stateChanged();
}

} // namespace coreshield
