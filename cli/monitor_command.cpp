#include "base/clock.h"
#include "cli/command_status.h"
#include "cli/console.h"
#include "cli/monitor_output.h"
#include "cli/monitored_workload.h"
#include "cli/password.h"
#include "cli/recording_option.h"
#include "cli/reports.h"
#include "cli/trace_output.h"
#include "client/feed.h"
#include "client/pipewire_graph.h"
#include "client/stop_request.h"
#include "system/machine.h"
#include "system/reservation.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t maxTasksPerCpu = 1024;

bool hasDeadline(const Options& options) {
    return options.deadlineNs || options.pipewire;
}

bool wantsInterruptions(const Options& options) {
    return options.interruptions || options.thresholdNs;
}

/// Throws on options that make no sense together.
CpuSet cpusToMonitor(const Options& options) {
    const auto refuse = [](const std::string& why) {
        throw Error(ErrorKind::InvalidArgument, why);
    };
    if (!options.cpus && !options.pipewire) {
        refuse("--cpus is required. See --help.");
    }
    if ((options.stacks || !options.thread.empty()) && !hasDeadline(options)) {
        refuse("--stacks and --thread are about misses. Add --deadline TIME.");
    }
    if (options.keepNs && !hasDeadline(options) && !options.thresholdNs) {
        refuse("--keep saves when something is missed. Add --deadline TIME, or --threshold TIME "
               "for the longest interruption that may pass.");
    }
    const Machine machine = Machine::read();
    CpuSet cpus = options.cpus ? machine.parseCpus(*options.cpus) : machine.online;
    if (options.workload == 0 && options.command.empty() && !options.pipewire &&
        (wantsInterruptions(options) || options.deadlineNs) && !cpus.intersects(protectedCpus())) {
        refuse(
            options.deadlineNs
                ? fmt::format("A deadline needs a workload, and there is none on {}. Name one with "
                              "--workload PID, or start one with -- COMMAND.",
                              cpus.label())
                : fmt::format(
                      "An interruption is time taken from a workload, and there is none on {}. "
                      "Name one with --workload PID, or use \"core-shieldctl probe\".",
                      cpus.label()));
    }
    checkRecording(options);
    return cpus;
}

/// One run of `monitor`. It keeps to the source that it began with: the two do not add up.
class MonitorRun {
public:
    MonitorRun(const Options& options, CpuSet cpus)
        : options_(options), cpus_(std::move(cpus)),
          graph_(options.pipewire ? std::make_unique<PipeWireGraph>() : nullptr),
          workload_(options, graph_ ? graph_->daemon() : options.workload, cpus_) {}

    int run() {
        withPassword([this] { connect(); });
        const StopRequest interrupted;
        beginRecording(recording_, options_, cpus_, total_.source, status_);
        announce();
        if (const auto failure = failureOf(attempt([this] { workload_.start(); }))) {
            return reportFailureToStart(*failure);
        }
        const std::uint64_t startNs = monotonicNs();
        int linesDue = 1;
        for (double seconds = 0;
             !interrupted && isWanted() && seconds < options_.seconds.value_or(seconds + 1);) {
            pump();
            seconds = secondsOf(monotonicNs() - startNs);
            if (!options_.json && seconds >= linesDue) {
                printLiveLines(std::exchange(recent_, {}), seconds);
                console::flush();
                linesDue = static_cast<int>(seconds) + 1;
            }
        }
        isFinishing_ = true;
        if (const auto failure = failureOf(attempt([this] { feed_.finish(); }))) {
            endEarly(*failure);
        }
        workload_.stop();
        cutShort_ = !endRecording(recording_) || cutShort_;
        printTotal();
        return cutShort_ ? exitFailed : workload_.exitStatus().value_or(exitDone);
    }

private:
    /// Output that merely fails, as on a full disk, does not cost the recording too.
    bool isWanted() const {
        return !cutShort_ && !console::hasReaderLeft() && !workload_.exitStatus() &&
               (recording_.recorder() != nullptr || !console::hasFailed());
    }

    void endEarly(const Error& why) {
        cutShort_ = true;
        warn(fmt::format("{} The summary ends there.", why.what()));
    }

    std::optional<TraceOptions> traceOptions() const {
        const bool interruptions = wantsInterruptions(options_) || hasDeadline(options_);
        if (!interruptions && !options_.starts && !options_.vms) {
            return std::nullopt;
        }
        TraceOptions trace{options_.thresholdNs.value_or(TraceOptions::usualThresholdNs),
                           options_.starts, options_.vms, interruptions, options_.stacks};
        if (graph_) {
            const auto clients = graph_->clients();
            auto& cycles = trace.cycles.emplace(CycleOptions{
                xruns_.threadDeadlineNs(), options_.thread, {clients.begin(), clients.end()}});
            cycles.morePids.resize(std::min(clients.size(), CycleOptions::maxMorePids));
        } else if (options_.deadlineNs) {
            trace.cycles = {*options_.deadlineNs, options_.thread};
        }
        return trace;
    }

    void connect() {
        trace_ = traceOptions();
        answered_ = false;
        feed_.watch(cpus_, workload_.pid(), Prompt::IfNeeded, trace_);
        while (!answered_) {
            feed_.pump(-1);
        }
        if (whyNoEbpf_ && (trace_ || (whyNoEbpf_->kind() != ErrorKind::NoHelper &&
                                      whyNoEbpf_->kind() != ErrorKind::Unsupported))) {
            throw Error(*whyNoEbpf_);
        }
        if (options_.vms) {
            requireFeature(status_, feature::vms);
        }
        if (hasDeadline(options_)) {
            requireFeature(status_, feature::deadlines);
        }
        total_.source = whyNoEbpf_ ? Source::Proc : Source::Ebpf;
        started_ = true;
        if (graph_) {
            graph_->pump();
            graph_->take(); // What came during the prompt cannot be explained.
        }
    }

    void pump() {
        feed_.pump(graph_ ? graph_->fd() : -1);
        if (const auto end = workload_.takeEnd()) {
            warn(*end);
            recording_.mark("Workload ended");
        }
        if (!graph_) {
            return;
        }
        if (const auto failure = failureOf(attempt([this] { graph_->pump(); }))) {
            endEarly(*failure);
        } else if (const auto wanted = traceOptions(); std::exchange(trace_, wanted) != wanted) {
            feed_.watch(cpus_, workload_.pid(), Prompt::Never, trace_, Prompt::Never);
        }
    }

    void announce() {
        if (whyNoEbpf_) {
            unavailable_ = {{feature::monitor, whyNoEbpf_->what(), ""}};
            warn(whyNoEbpf_->what());
            warn("Counting from /proc instead, which has no tasks, times, stolen time or "
                 "ownership.");
        } else {
            for (const Note& note : unavailable_) {
                warn(note.text());
            }
        }
        warn(fmt::format("Watching {}. Ctrl-C ends with a summary.", cpus_.label()));
        if (!options_.json) {
            printLiveHeadings();
        }
        console::flush();
    }

    void printTotal() {
        total_.starts = starts_;
        if (options_.json) {
            printJson(summaryJson(total_, unavailable_));
            return;
        }
        if (!wantsInterruptions(
                options_)) { // They come with a deadline, and would bury the misses.
            for (CpuSample& cpu : total_.cpus) {
                cpu.interruptions.reset();
            }
        }
        printSummary(total_);
    }

    bool hasMiss(const Sample& sample) const {
        return (sample.deadlines && sample.deadlines->isMissed()) ||
               (options_.thresholdNs &&
                Budget::Spent::in(sample).longestNs >= *options_.thresholdNs);
    }

    void onSample(Sample sample) {
        if (!started_ || sample.source != total_.source) {
            return;
        }
        if (graph_ && sample.deadlines) {
            sample.deadlines =
                xruns_.match(*sample.deadlines, graph_->take(), sample.monotonicNs, isFinishing_);
        }
        recording_.add(sample);
        if (options_.keepNs && hasMiss(sample)) {
            recording_.save();
        }
        cutShort_ = cutShort_ || recording_.hasFailed(); // The summary still comes.
        if (const auto starts = std::exchange(sample.starts, std::nullopt);
            starts && options_.json) {
            (starts_ ? *starts_ : starts_.emplace()).add(*starts, StartLog::maxPerRun);
        } else if (starts) {
            printStarts(*starts);
        }
        total_.add(sample, maxTasksPerCpu);
        if (!options_.json) {
            recent_.add(sample, maxTasksPerCpu);
        }
    }

    void onStatus(const Status& status) {
        status_ = status;
        recording_.add(status);
        if (!started_) {
            unavailable_ = status.unavailable;
            std::erase_if(unavailable_, [this](auto& note) {
                return note.id != feature::interruptSource &&
                       !(note.id == feature::trace && trace_ &&
                         (trace_->interruptions || trace_->starts));
            });
        }
    }

    void onLink(const std::optional<Error>& whyNoEbpf) {
        if (started_ && whyNoEbpf && total_.source == Source::Ebpf) {
            endEarly(*whyNoEbpf);
        }
        answered_ = true;
        whyNoEbpf_ = whyNoEbpf;
    }

    const Options& options_;
    CpuSet cpus_;
    std::unique_ptr<PipeWireGraph> graph_;
    XrunMatcher xruns_;
    MonitoredWorkload workload_;
    std::optional<TraceOptions> trace_;
    Feed feed_{{.sample = [this](const Sample& sample) { onSample(sample); },
                .status = [this](const Status& status) { onStatus(status); },
                .intruders = [this](const IntruderReport& news) { recording_.add(news); },
                .link = [this](const std::optional<Error>& whyNoEbpf) { onLink(whyNoEbpf); }},
               Feed::Reconnect::Never};
    std::optional<Error> whyNoEbpf_;
    std::vector<Note> unavailable_;
    Status status_;
    LiveRecording recording_;
    Sample total_;
    Sample recent_;
    std::optional<StartLog> starts_;
    bool answered_ = false;
    bool started_ = false;
    bool isFinishing_ = false;
    bool cutShort_ = false;
};

} // namespace

int monitorCommand(const Options& options) {
    CpuSet cpus = cpusToMonitor(options);
    if (!options.command.empty() && !isCommandFound(options.command[0])) {
        return exitNotFound;
    }
    return MonitorRun(options, std::move(cpus)).run();
}

} // namespace coreshield
