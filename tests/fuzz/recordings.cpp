// Recordings, from their bytes to each kind of report.
#include "recording/codec.h"
#include "recording/columns.h"
#include "recording/report/report.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/made_up_recording.h"

namespace coreshield::fuzz {
namespace {

using recording::Frame;
using recording::FrameKind;

constexpr std::string_view parting = "\n--next--\n";

void readRecordingFile(std::string_view bytes) {
    const recording::Digest digest(fileWith(bytes));
    for (const auto write : {report::writePage, report::writeCsv, report::writeTrace}) {
        write(digest, [](std::string_view) {});
    }
    (void)report::pageOf(digest, digest);
}

/// A fuzzer does not get past a frame's checksum, so this puts frames around what it makes: a
/// header, and then a summary and a detail for each second.
std::string framed(std::string_view messages) {
    constexpr std::uint64_t secondNs = 1'000'000'000;
    std::string bytes = recording::preamble();
    for (std::uint64_t index = 0; !messages.empty(); ++index) {
        const std::string_view message = messages.substr(0, messages.find(parting));
        messages.remove_prefix(std::min(message.size() + parting.size(), messages.size()));
        const std::uint64_t toNs = MadeUpRecording::startNs + ((index + 1) / 2 * secondNs);
        const Frame chunk{.kind = index % 2 == 1 ? FrameKind::Summary : FrameKind::Detail,
                          .range = {toNs - secondNs, toNs},
                          .unixNs = MadeUpRecording::unixNsAt(toNs)};
        bytes += (index == 0 ? Frame{.kind = FrameKind::Header} : chunk).around(message);
    }
    return bytes;
}

void readRecordingMessages(std::string_view messages) {
    readRecordingFile(framed(messages));
}

std::vector<std::string> messageSeeds() {
    MadeUpRecording made{.cpus = {3}, .spikeSample = 0};
    std::string messages = recording::encoded(made.header());
    for (const std::uint64_t index : {0U, 10U}) {
        const std::uint64_t nowNs =
            MadeUpRecording::startNs + ((index + 1) * MadeUpRecording::periodNs);
        Sample sample{.monotonicNs = nowNs, .cpus = {made.cpuSample(3, index)}};
        if (auto& traced = sample.cpus[0].interruptions) {
            traced->keepLongest(2);
        }
        sample.starts = {{{nowNs, {.pid = 9, .tid = 9, .uid = 0, .name = "new"}, "sh"}}};
        const recording::Change change{nowNs, Status{.cpus = {3}},
                                       IntruderReport{{{.id = 1, .pid = 5}}}, "mark"};
        for (const std::string& message :
             {inColumns(recording::Summary{sample, {change}, {{0, "root"}}}),
              inColumns(recording::Detail{{sample}})}) {
            messages.append(parting).append(message);
        }
    }
    return {messages};
}

std::vector<std::string> fileSeeds() {
    return {framed(messageSeeds().front()) + Frame{}.around({})};
}

} // namespace

const Parser recordingFiles{"recording-files", readRecordingFile, fileSeeds};
const Parser recordingMessages{"recording-messages", readRecordingMessages, messageSeeds};

} // namespace coreshield::fuzz
