#include "recording/digest.h"

#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"

#include <cmath>
#include <fmt/ranges.h>

namespace coreshield::recording {
namespace {

constexpr std::size_t digestTasks = 1024;
constexpr std::uint64_t digestColumns = 400;

/// A file that has the whole of `source` for its name comes first.
std::pair<std::string, std::optional<std::string>> fileAndRange(const std::string& source) {
    std::error_code ignored;
    const auto at = source.rfind('@');
    if (at == std::string::npos || std::filesystem::exists(source, ignored) ||
        !std::filesystem::exists(source.substr(0, at), ignored)) {
        return {source, std::nullopt};
    }
    return {source.substr(0, at), source.substr(at + 1)};
}

/// The chunks whose middles lie in `wanted`, near enough.
TimeRange chunksNear(const Recording& recording, TimeRange wanted) {
    const TimeRange whole = recording.whole();
    const std::uint64_t insetNs = std::min<std::uint64_t>(500'000'000, wanted.lengthNs() / 4);
    return recording.covering(
        {wanted.fromNs > whole.fromNs ? wanted.fromNs + insetNs : whole.fromNs,
         wanted.toNs < whole.toNs ? wanted.toNs - insetNs : whole.toNs});
}

/// Empty unless `range` is "FROM-TO".
std::optional<TimeRange> rangeOfSeconds(const Recording& recording, std::string_view range) {
    const TimeRange whole = recording.whole();
    const double length = secondsOf(whole.lengthNs());
    const auto secondsIn = [](std::string_view text, double otherwise) {
        text = trimmed(text);
        text =
            trimmed(text.substr(0, text.size() - (text.size() > 1 && text.ends_with('s') ? 1 : 0)));
        return text.empty() ? otherwise : toNumber<double>(text).value_or(-1);
    };
    const auto [first, last] = cut(range, '-');
    const double from = secondsIn(first, 0);
    const double to = last ? std::min(secondsIn(*last, length), length) : -1;
    if (const bool isRange = from >= 0 && from < to; !isRange) { // Nor is one with a NaN.
        return std::nullopt;
    }
    const auto momentAt = [&](double seconds) {
        return whole.fromNs + static_cast<std::uint64_t>(seconds * 1e9);
    };
    return chunksNear(recording, {momentAt(from), to < length ? momentAt(to) : whole.toNs});
}

Section sectionIn(const Recording& recording, const std::string& range) {
    constexpr std::size_t marksNamed = 8;
    if (const auto times = rangeOfSeconds(recording, range); times && times->lengthNs() > 0) {
        return {{}, *times};
    }
    ChangeHistory changeHistory;
    recording.readSummaries(recording.whole(), [&](const Summary& summary) {
        for (const Change& change : summary.changes) {
            changeHistory.take(change, recording.header().cpus);
        }
    });
    std::vector<std::string> names;
    for (const Section& section : Section::between(changeHistory.markers, recording)) {
        if (lowerCase(section.name) == lowerCase(trimmed(range))) {
            return section;
        }
        names.push_back(section.name);
    }
    const double length = secondsOf(recording.whole().lengthNs());
    names.resize(names.size() > 1 ? std::min(names.size(), marksNamed) : 0);
    throw Error(ErrorKind::InvalidArgument,
                "\"@{}\" is no stretch of {}. Write FROM-TO in seconds from 0 to "
                "{:.0f}, as in @0-{:.0f}{}{}.",
                printable(range, 40), printable(recording.file().native()), std::ceil(length),
                std::ceil(length / 2),
                names.empty() ? "" : ", or a mark: ", fmt::join(names, ", "));
}

std::optional<std::string> overlongText(const Sample& total, TimeRange range) {
    constexpr std::uint64_t slackNs = 1'000'000'000;
    const auto cpu = std::ranges::find_if(total.cpus, [&](const CpuSample& each) {
        return each.intervalNs > range.lengthNs() + slackNs;
    });
    if (cpu == total.cpus.end()) {
        return std::nullopt;
    }
    return filled(translate("recordings",
                            "The times of CPU %1 add up to %2, which is more than was recorded. "
                            "Release 0.1.0 counted the time that a CPU was offline both for its "
                            "migration thread and as idle."),
                  cpu->cpu, formatDuration(cpu->intervalNs));
}

Digest::Column columnOf(const Sample& slice) {
    const CpuSample all = slice.merged();
    const auto rate = [&](std::uint64_t count) {
        return all.shareOf(count) * 1e9 * static_cast<double>(slice.cpus.size());
    };
    return {.range = {slice.startNs(), slice.monotonicNs},
            .ownership = all.ownership(),
            .worstNs = all.interruptions
                           ? std::optional(static_cast<double>(all.interruptions->worstNs()))
                           : std::nullopt,
            .hardIrqs = rate(all.hardIrqs),
            .softIrqs = rate(all.softIrqs),
            .switches =
                all.contextSwitches ? std::optional(rate(*all.contextSwitches)) : std::nullopt};
}

} // namespace

std::vector<Marker> Marker::between(const CpuSet& protectedBefore, const CpuSet& protectedAfter,
                                    const CpuSet& cpus, std::uint64_t momentNs) {
    std::vector<Marker> found;
    if (cpus.intersects(protectedAfter - protectedBefore)) {
        found.push_back({Kind::Protected, momentNs, translate("recordings", "Protected")});
    }
    if (cpus.intersects(protectedBefore - protectedAfter)) {
        found.push_back({Kind::Released, momentNs, translate("recordings", "Released")});
    }
    return found;
}

std::vector<Section> Section::between(const std::vector<Marker>& markers,
                                      const Recording& recording) {
    std::vector<Section> sections;
    Marker from{.monotonicNs = recording.whole().fromNs, .text = translate("recordings", "Start")};
    const auto close = [&](std::uint64_t toNs) {
        const TimeRange range =
            toNs > from.monotonicNs ? chunksNear(recording, {from.monotonicNs, toNs}) : TimeRange{};
        if (range.lengthNs() > 0) {
            sections.push_back({from.text, range});
        }
    };
    for (const Marker& next : markers) {
        close(next.monotonicNs);
        from = next;
    }
    close(recording.whole().toNs);
    return sections;
}

std::vector<Intruder> ChangeHistory::take(const Change& change, const CpuSet& cpus) {
    if (const auto& status = change.status) {
        append(markers, Marker::between(protectedCpus, status->cpus, cpus, change.monotonicNs));
        protectedCpus = status->cpus;
        missingHooks = status->unavailable;
        std::erase_if(missingHooks,
                      [](const Note& note) { return note.id != feature::interruptSource; });
    }
    if (!change.mark.empty()) {
        markers.push_back({Marker::Kind::Named, change.monotonicNs, change.mark});
    }
    auto news = change.intruders;
    if (!news) {
        return {};
    }
    news->complete = false; // Those that the helper has since forgotten did try.
    return intruders.merge(*news);
}

std::vector<std::string> caveatsOf(const Recording& recording, TimeRange range,
                                   const ChangeHistory& changeHistory, std::uint64_t lostEvents) {
    std::vector<std::string> sentences = recording.flaws();
    for (const auto& sentence : {recording.pausesIn(range), recording.clockStepsIn(range)}) {
        if (sentence) {
            sentences.push_back(*sentence);
        }
    }
    if (recording.header().source == Source::Proc) {
        sentences.push_back(
            translate("recordings",
                      "This recording has counts from /proc, without tasks, times or ownership."));
    }
    if (lostEvents > 0) {
        sentences.push_back(
            filled(translate("recordings", "%1 events were lost, so some figures are too low."),
                   formatCount(lostEvents)));
    }
    std::ranges::transform(changeHistory.missingHooks, std::back_inserter(sentences),
                           &Note::summary);
    return sentences;
}

void Downsampler::add(const Sample& sample) {
    if (sample.cpus.empty()) {
        return;
    }
    if (sample.startNs() > sum_.monotonicNs + lengthNs_) {
        finish(); // No sum spans a pause.
    }
    startNs_ = sum_.cpus.empty() ? sample.startNs() : startNs_;
    sum_.append(sample);
    if (sum_.monotonicNs - startNs_ >= lengthNs_) {
        finish();
    }
}

void Downsampler::finish() {
    if (!sum_.cpus.empty()) {
        sum_.tidy(digestTasks);
        deliver_(std::exchange(sum_, {}));
    }
}

Digest::Digest(const std::string& source) : recording(fileAndRange(source).first) {
    const auto part = fileAndRange(source).second;
    const Section section = part ? sectionIn(recording, *part) : Section{{}, recording.whole()};
    range = section.range;
    sectionName_ = section.name;
    read([] { return false; });
}

Digest::Digest(Recording source, Section section, const std::function<bool()>& isCancelled)
    : recording(std::move(source)), range(section.range), sectionName_(std::move(section.name)) {
    read(isCancelled);
}

void Digest::read(const std::function<bool()>& isCancelled) {
    Downsampler downsampler(range.lengthNs() / digestColumns, [this](const Sample& slice) {
        total.add(slice, digestTasks);
        columns.push_back(columnOf(slice));
    });
    std::optional<StartLog> starts;
    // From the start, for the users' names and the state of protection.
    recording.readSummaries({0, range.toNs}, [&](Summary& summary) {
        if (isCancelled()) {
            throw Error(ErrorKind::Cancelled, translate("recordings", "Reading was cancelled."));
        }
        for (const Change& change : summary.changes) {
            changeHistory.take(change, recording.header().cpus);
        }
        if (summary.total.monotonicNs <= range.fromNs) {
            changeHistory.markers.clear();
            changeHistory.intruders = {};
            return;
        }
        if (const auto log = std::exchange(summary.total.starts, std::nullopt)) {
            (starts ? *starts : starts.emplace()).add(*log, StartLog::maxPerRun);
        }
        downsampler.add(summary.total);
    });
    downsampler.finish();
    total.starts = std::move(starts);
    if (total.cpus.empty()) {
        throw Error(ErrorKind::Failed,
                    filled(translate("recordings", "%1 is damaged throughout. Fetch another copy."),
                           name()));
    }
    merged = total.merged();
    merged.tidy(digestTasks);
}

std::string Digest::name() const {
    const std::string file = printable(recording.file().filename().native());
    if (!sectionName_.empty()) {
        return file + "@" + sectionName_;
    }
    return range == recording.whole() ? file
                                      : fmt::format("{}@{:.0f}-{:.0f}", file,
                                                    secondsAt(range.fromNs), secondsAt(range.toNs));
}

double Digest::secondsAt(std::uint64_t momentNs) const {
    return std::max(secondsOf(momentNs) - secondsOf(recording.whole().fromNs), 0.0);
}

std::vector<std::string> Digest::caveats() const {
    std::vector<std::string> sentences =
        caveatsOf(recording, range, changeHistory, total.lostEvents);
    for (const auto& more :
         {total.offlineText(), overlongText(total, range), merged.partlyTraced(),
          merged.interruptions ? merged.interruptions->flaw(total.deadlines.has_value())
                               : std::nullopt,
          total.waits ? total.waits->flaw() : std::nullopt}) {
        if (more) {
            sentences.push_back(*more);
        }
    }
    return sentences;
}

} // namespace coreshield::recording
