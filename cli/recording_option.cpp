#include "cli/recording_option.h"

namespace coreshield {
namespace {

std::optional<std::string> recordingFileOf(const Options& options) {
    return options.keepNs ? options.recording.value_or("core-shield-misses.csrec")
                          : options.recording;
}

} // namespace

void checkRecording(const Options& options) {
    constexpr std::uint64_t longestKeptNs = 600'000'000'000;
    if (options.keepNs > longestKeptNs) {
        throw Error(ErrorKind::InvalidArgument,
                    "--keep holds at most 10min in memory. For more, use --record alone.");
    }
    if (const auto file = recordingFileOf(options)) {
        recording::Recorder::check(*file);
    }
}

void beginRecording(LiveRecording& recording, const Options& options, const CpuSet& cpus,
                    Source source, const Status& status) {
    if (const auto file = recordingFileOf(options)) {
        recording.begin(*file,
                        {.label = options.label,
                         .source = source,
                         .cpus = cpus,
                         .keepNs = options.keepNs.value_or(0)},
                        status, warn);
    }
}

bool endRecording(LiveRecording& recording) {
    if (recording.recorder() == nullptr) {
        return true;
    }
    const bool isEmpty = recording.recorder()->lengthNs() == 0;
    const auto outcome = recording.end();
    warn(outcome.ok()
             ? outcome.value() +
                   (isEmpty ? "" : " Open it with core-shield, or \"core-shieldctl report\".")
             : outcome.message());
    return outcome.ok();
}

} // namespace coreshield
