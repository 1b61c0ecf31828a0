#include "base/clock.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/monitor_output.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/trace_output.h"
#include "client/feed.h"
#include "client/live_recording.h"
#include "client/stop_request.h"
#include "system/machine.h"
#include "system/process.h"
#include "system/reservation.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t maxTasksPerCpu = 1024;

/// One run of `monitor`. It keeps to the source that it began with: the two do not add up.
class MonitorRun {
public:
    explicit MonitorRun(const Options& options)
        : options_(options), cpus_(Machine::read().parseCpus(options.cpus.value_or(""))) {}

    int run() {
        if (options_.workload != 0) {
            requireProcess(options_.workload);
        } else if (wantsInterruptions() && !cpus_.intersects(protectedCpus())) {
            throw Error(ErrorKind::InvalidArgument,
                        "An interruption is time taken from a workload, and there is none on {}. "
                        "Name one with --workload PID, or use \"core-shieldctl probe\".",
                        cpus_.label());
        }
        if (options_.recording) {
            recording::Recorder::check(*options_.recording);
        }
        withPassword([this] { connect(); });
        const StopRequest interrupted;
        if (options_.recording) {
            recording_.begin(*options_.recording,
                             {.label = options_.label, .source = total_.source, .cpus = cpus_},
                             status_, warn);
        }
        announce();
        const std::uint64_t startNs = monotonicNs();
        int linesDue = 1;
        for (double seconds = 0;
             !interrupted && isWanted() && seconds < options_.seconds.value_or(seconds + 1);) {
            feed_.pump(-1);
            seconds = secondsOf(monotonicNs() - startNs);
            if (!options_.json && seconds >= linesDue) {
                printLiveLines(std::exchange(recent_, {}), seconds);
                console::flush();
                linesDue = static_cast<int>(seconds) + 1;
            }
        }
        if (const auto failure = failureOf(attempt([this] { feed_.finish(); }))) {
            endEarly(*failure);
        }
        endRecording();
        total_.starts = starts_;
        if (options_.json) {
            printJson(summaryJson(total_, unavailable_));
        } else {
            printSummary(total_);
        }
        return cutShort_ ? exitFailed : exitDone;
    }

private:
    bool wantsInterruptions() const { return options_.interruptions || options_.thresholdNs; }

    /// Output that merely fails, as on a full disk, does not cost the recording too.
    bool isWanted() const {
        return !cutShort_ && !console::hasReaderLeft() &&
               (options_.recording || !console::hasFailed());
    }

    void endEarly(const Error& why) {
        cutShort_ = true;
        warn(fmt::format("{} The summary ends there.", why.what()));
    }

    void connect() {
        std::optional<TraceOptions> trace;
        if (wantsInterruptions() || options_.starts || options_.vms) {
            trace = {options_.thresholdNs.value_or(TraceOptions::usualThresholdNs), options_.starts,
                     options_.vms, wantsInterruptions()};
        }
        answered_ = false;
        feed_.watch(cpus_, options_.workload, Prompt::IfNeeded, trace);
        while (!answered_) {
            feed_.pump(-1);
        }
        if (whyNoEbpf_ && (trace || (whyNoEbpf_->kind() != ErrorKind::NoHelper &&
                                     whyNoEbpf_->kind() != ErrorKind::Unsupported))) {
            throw Error(*whyNoEbpf_);
        }
        if (options_.vms) {
            requireFeature(status_, feature::vms);
        }
        total_.source = whyNoEbpf_ ? Source::Proc : Source::Ebpf;
        started_ = true;
    }

    void endRecording() {
        if (options_.recording) {
            const auto outcome = recording_.end();
            cutShort_ = cutShort_ || !outcome.ok();
            warn(outcome.ok()
                     ? outcome.value() + " Open it with core-shield, or \"core-shieldctl report\"."
                     : outcome.message());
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
    }

    void onSample(Sample sample) {
        if (!started_ || sample.source != total_.source) {
            return;
        }
        recording_.add(sample);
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
                       !(note.id == feature::trace && (wantsInterruptions() || options_.starts));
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
    bool cutShort_ = false;
};

} // namespace

int monitorCommand(const Options& options) {
    return MonitorRun(options).run();
}

} // namespace coreshield
