#pragma once

#include "gui/models/machine_state.h"
#include "gui/session/helper_link.h"
#include "gui/session/machine_poller.h"
#include "gui/session/observation.h"

#include <QTimer>

namespace coreshield {

/// All that the window knows of this machine. The pages show it, and keep none of it themselves.
class Session : public Observation {
    Q_OBJECT

public:
    static constexpr double recentSeconds = 10;
    /// So that a window leaves room for other tracers.
    static constexpr std::size_t mostTracedCpus = 8;

    /// What the window is in the middle of. One thing goes at a time.
    enum class Activity { None, Change, Lab, Lesson, Benchmark };

    /// Without `cpus` it selects what is protected, or else what it recommends. `workload` is a
    /// process to measure, or 0 for whatever is admitted. `root` is where /sys is found; unlike
    /// kernel().root, it leaves /proc and the cgroups where they are.
    explicit Session(const CpuSet& cpus = {}, Pid workload = 0, const Path& root = "/");

    bool isLive() const override { return true; }
    const Path& root() const { return root_; }
    HelperLink& link() { return link_; }
    MachinePoller& poller() { return poller_; }
    const MachineState& machineState() const { return machineState_; }
    const Machine& machine() const { return machineState_.machine(); }
    const Status& status() const { return status_; }
    void setStatus(const Status& status);
    /// Brings status() up to date, and then runs `done`. For the end of a change, since the
    /// helper's own signal may come late. If the helper refuses or is silent, the kernel is read.
    void refreshStatus(std::function<void()> done);
    const std::optional<Error>& whyNoEbpf() const { return whyNoEbpf_; }
    /// The helper would give eBPF samples after a password.
    bool needsUnlock() const { return whyNoEbpf_ && whyNoEbpf_->isAboutAuthorization(); }
    bool canHaveEbpf() const { return !whyNoEbpf_ || needsUnlock(); }
    /// Why nothing can be protected; empty if something can.
    QString obstacle() const;
    bool canProtect() const { return isIdle() && obstacle().isEmpty(); }

    /// Starts the history anew, and forgets the workload. Ignored during an activity.
    void select(const CpuSet& cpus);
    /// What Protect would take: the selection, with its SMT siblings if they can be spared.
    const CpuSet& target() const { return target_; }
    /// Every protection that the selection touches, whole.
    CpuSet held() const;
    /// Of those, the physical cores that the selection touches.
    CpuSet heldCores() const { return held() & machine().wholeCores(selection_); }

    Pid workload() const { return workload_; }
    const QString& workloadName() const { return workloadName_; }
    void setWorkload(Pid pid, const QString& name = {});

    /// The last ten seconds, or as many as have passed since the last change.
    const Totals::Sum& recent() const;
    /// So that no figure mixes before with after.
    void restartRecent();

    /// Empty turns tracing off. Otherwise the session traces whenever that takes no password.
    void setTracing(std::optional<TraceOptions> options, Prompt prompt);
    bool isTracing() const { return isTracing_; }
    /// The helper's answer, if it refused the last trace.
    const std::optional<Error>& whyNoTrace() const { return whyNoTrace_; }

    /// Of KVM's guests. It may ask for a password, and a refusal turns it off again.
    void setCountingExits(bool wanted);
    bool wantsExits() const { return wantsExits_; }
    bool isCountingExits() const { return isCountingExits_; }
    const std::optional<Error>& whyNoExits() const { return whyNoExits_; }

    Activity activity() const { return activity_; }
    bool isIdle() const { return activity_ == Activity::None; }
    /// `releasing` are CPUs whose protection it may end, which is then no news.
    void setActivity(Activity activity, const CpuSet& releasing = {});
    void watch(Prompt prompt, Prompt tracePrompt = Prompt::Never);
    /// While nobody looks, it takes in its samples once a second. The history stays whole.
    void setInBackground(bool is);

Q_SIGNALS:
    void topologyChanged();
    void polled();
    /// A new attempt, or more of them.
    void intruded(const coreshield::Intruder& intruder);
    /// Not by this window's doing.
    void protectionLost(const QString& explanation);
    /// One was broken, and none is now.
    void protectionMended();
    /// A sentence on a workload of the selected CPUs.
    void workloadEnded(const QString& news);
    void failed(const QString& explanation);

private:
    CpuSet likelyCpus() const;
    bool wantsTrace() const;
    void tick();
    void onTopology(const Topology& topology);
    void onNoise(const NoiseByCpu& noise);
    void onSample(const Sample& sample);
    void reportEnds(const Status& before);
    void reportLosses(const Status& before);
    void onIntruders(const IntruderReport& news);
    void onLink(const std::optional<Error>& whyNot);
    void onTrace(const std::optional<Error>& whyNot);

    Path root_;
    MachineState machineState_;
    Status status_;
    std::optional<Error> whyNoEbpf_;
    CpuSet target_;
    bool awaitsAdvice_ = false; // The selection is a guess, until the first reading of noise.
    Pid workload_ = 0;
    QString workloadName_;
    Activity activity_ = Activity::None;
    CpuSet releasing_;
    std::optional<TraceOptions> trace_ = TraceOptions{};
    bool traceWasAsked_ = false;
    bool isTracing_ = false;
    std::optional<Error> whyNoTrace_;
    bool wantsExits_ = false;
    bool isCountingExits_ = false;
    std::optional<Error> whyNoExits_;

    Span recentSpan_;
    mutable std::optional<Totals::Sum> recent_; // Only a page that shows asks for it.
    double lastChange_ = 0;
    std::uint64_t startedNs_;

    bool isInBackground_ = false;
    QTimer ticker_;
    HelperLink link_;
    MachinePoller poller_;
};

} // namespace coreshield
