#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/placement.h"
#include "cli/probe_output.h"
#include "client/stop_request.h"
#include "client/trace_session.h"
#include "system/hypervisor.h"
#include "system/self_placement.h"

#include <fmt/format.h>
#include <sched.h>
#include <thread>

namespace coreshield {
namespace {

constexpr std::uint64_t usualGapNs = 1000;
constexpr std::uint64_t usualOutlierNs = 100'000;
/// An interruption can be a sample late, if it ended just as one was taken.
constexpr std::uint64_t lateNs = 1'000'000;

std::uint64_t thresholdFor(const Options& options) {
    if (options.periodNs) {
        return std::max<std::uint64_t>(options.thresholdNs.value_or(usualOutlierNs), 1);
    }
    const std::uint64_t finest = Probe::finestThresholdNs();
    if (options.thresholdNs.value_or(finest) < finest) {
        warn(fmt::format("This machine's clock allows no threshold under {}.",
                         formatDuration(finest)));
    }
    return std::max(options.thresholdNs.value_or(usualGapNs), finest);
}

void makeRealTime(Pid pid, std::uint32_t priority) {
    const sched_param wanted{static_cast<int>(priority)};
    if (sched_setscheduler(static_cast<pid_t>(pid), SCHED_FIFO, &wanted) != 0) {
        throw Error(ErrorKind::Failed,
                    "You may not use the real-time priority {}. Raise the limit that \"ulimit -r\" "
                    "shows, or leave out --priority.",
                    priority);
    }
}

class ProbeRun {
public:
    ProbeRun(const Options& options, const CpuSet& cpu)
        : options_(options), cpu_(cpu), report_{.cpu = cpu.list().front(),
                                                .thresholdNs = thresholdFor(options),
                                                .periodNs = options.periodNs},
          probe_(options.periodNs
                     ? Probe(std::chrono::nanoseconds(*options.periodNs))
                     : Probe(options.alone ? Probe::Notes::Lengths : Probe::Notes::EachGap,
                             report_.thresholdNs)) {}

    int run() {
        SelfPlacement().keepOff(cpu_);
        place(probe_.pid(), cpu_, client_);
        if (options_.priority != 0) {
            makeRealTime(probe_.pid(), options_.priority);
        }
        if (!options_.alone) {
            subscribe();
        }
        const StopRequest stopped;
        warn(fmt::format("Probing {}. Ctrl-C ends with a summary.", cpu_.label()));
        probe_.start(options_.seconds
                         ? std::optional(static_cast<std::uint64_t>(*options_.seconds * 1e9))
                         : std::nullopt);
        while (!probe_.hasEnded()) {
            trace_ ? trace_->pump() : std::this_thread::sleep_for(samplePeriod);
            if (kernel().affinityOf(probe_.pid()).value_or(cpu_) != cpu_) {
                throw Error(ErrorKind::Failed,
                            "The probe was moved off {}, as when that goes offline or "
                            "is protected, so its figures would mislead. Probe again.",
                            cpu_.label());
            }
            if (stopped) {
                probe_.stop();
            }
        }
        report_.findings = probe_.findings();
        if (trace_) {
            conclude(*trace_);
        }
        options_.json ? printProbeJson(report_) : printProbe(report_);
        return exitDone;
    }

private:
    /// Without the helper there are still the gaps. A password that is refused is an error.
    void subscribe() {
        try {
            TraceSession& trace = trace_.emplace(client_ ? *client_ : client_.emplace());
            if (options_.periodNs) {
                startTrace(trace, cpu_, probe_.pid(),
                           {.cycles = CycleOptions{report_.thresholdNs}});
            } else {
                startTrace(trace, cpu_, probe_.pid(), TraceOptions{0});
                trace.onSample([this](const Sample& sample) { match(sample); });
            }
        } catch (const Error& error) {
            trace_.reset();
            if (error.kind() != ErrorKind::NoHelper && error.kind() != ErrorKind::Unsupported) {
                throw Error(error.kind(), "{} With --alone, the probe needs no helper.",
                            error.what());
            }
            warn(fmt::format("{} The gaps will not be explained.", error.what()));
        }
    }

    void match(const Sample& sample) {
        for (const CpuSample& cpu : sample.cpus) {
            if (cpu.interruptions) {
                unlisted_ += cpu.interruptions->unlisted;
                for (const Interruption& record : cpu.interruptions->records) {
                    matcher_.add(record);
                }
            }
        }
        settle(sample.monotonicNs - lateNs);
    }

    void settle(std::uint64_t ns) {
        for (const Gap gap : probe_.takeGaps()) {
            matcher_.add(gap);
        }
        matcher_.settle(ns);
    }

    void conclude(TraceSession& trace) {
        trace.finish();
        if (const auto& flaw = trace.flaw()) {
            report_.caveats.push_back(*flaw);
        }
        if (options_.periodNs) {
            report_.deadlines = trace.total().deadlines;
            return;
        }
        settle(UINT64_MAX);
        report_.account = matcher_.account();
        report_.isVirtual = Platform::identify(SystemFiles("/")).hypervisor != Hypervisor::None;
        if (!trace.total().cpus.empty()) {
            report_.interruptions = trace.total().cpus[0].interruptions;
        }
        if (unlisted_ + report_.findings.unlistedGaps > 0) {
            report_.caveats.push_back(
                fmt::format("{} interruptions and {} gaps came too quickly to be matched.",
                            formatCount(unlisted_), formatCount(report_.findings.unlistedGaps)));
        }
    }

    const Options& options_;
    CpuSet cpu_;
    ProbeReport report_;
    Probe probe_; // Before the client: it is not to inherit the connection.
    std::optional<Client> client_;
    std::optional<TraceSession> trace_;
    GapMatcher matcher_;
    std::uint64_t unlisted_ = 0;
};

} // namespace

int probeCommand(const Options& options) {
    const CpuSet cpus = parseOneCpu(options.cpus.value_or(""), "The probe runs on");
    if (options.priority > 99) {
        throw Error(ErrorKind::InvalidArgument, "--priority takes a priority from 1 to 99, not {}.",
                    options.priority);
    }
    if (const auto ns = options.periodNs; ns && (*ns < 10'000 || *ns > 1'000'000'000)) {
        throw Error(ErrorKind::InvalidArgument, "--period takes a time from 10us to 1s, not {}.",
                    formatDuration(*ns));
    }
    (void)std::signal(SIGCHLD, SIG_DFL); // An inherited SIG_IGN would hide how the probe ended.
    return ProbeRun(options, cpus).run();
}

} // namespace coreshield
