#include "helper/monitoring/intruder_log.h"

#include "base/clock.h"
#include "base/stored_json.h"

#include <algorithm>

namespace coreshield {
namespace {

constexpr unsigned formatVersion = 2;

/// A PID can be used again, but hardly by a program of the same name.
bool isRepeat(const Intruder& row, const Intruder& attempt) {
    return row.pid == attempt.pid && row.outcome == attempt.outcome && row.uid == attempt.uid &&
           (row.executable.empty() ? row.name == attempt.name
                                   : row.executable == attempt.executable);
}

/// Version 1 has only the time of day. It is of this boot, as the file is in /run.
void dateByTimeOfDay(Intruder& row) {
    const auto momentAt = [zeroMs = unixNsAt(0) / 1'000'000](std::uint64_t unixMs) {
        const std::uint64_t nowMs = monotonicNs() / 1'000'000;
        return (std::clamp(unixMs, zeroMs + 1, zeroMs + nowMs) - zeroMs) * 1'000'000;
    };
    row.firstMonotonicNs = momentAt(row.firstUnixMs);
    row.lastMonotonicNs = momentAt(row.lastUnixMs);
    row.lastBootNs = bootNsAt(row.lastMonotonicNs);
}

} // namespace

IntruderLog IntruderLog::load(const Path& file) {
    IntruderLog log;
    log.report_ = loadVersioned<IntruderReport>(file, formatVersion);
    for (Intruder& row : log.report_.intruders) {
        if (row.lastMonotonicNs == 0) {
            dateByTimeOfDay(row);
        }
        log.lastId_ = std::max(log.lastId_, row.id);
    }
    return log;
}

void IntruderLog::save(const Path& file) const {
    saveVersioned(file, formatVersion, report_);
}

void IntruderLog::add(Intruder intruder) {
    auto& rows = report_.intruders;
    const auto row = std::find_if(rows.rbegin(), rows.rend(),
                                  [&](const Intruder& each) { return isRepeat(each, intruder); });
    changed_ = true;
    if (row != rows.rend()) {
        intruder.id = row->id;
        intruder.count += row->count;
        intruder.firstUnixMs = row->firstUnixMs;
        intruder.firstMonotonicNs = row->firstMonotonicNs;
        changedIds_.insert(row->id);
        *row = std::move(intruder);
        return;
    }
    if (rows.size() >= IntruderReport::maxRows) {
        const auto stalest = std::ranges::min_element(rows, {}, &Intruder::lastAttempt);
        report_.lostEvents += stalest->count;
        changedIds_.erase(stalest->id);
        rows.erase(stalest);
    }
    intruder.id = ++lastId_;
    changedIds_.insert(intruder.id);
    rows.push_back(std::move(intruder));
}

void IntruderLog::count(std::uint64_t requestsForAllCpus, std::uint64_t lostEvents) {
    report_.requestsForAllCpus += requestsForAllCpus;
    report_.lostEvents += lostEvents;
    changed_ = changed_ || requestsForAllCpus > 0 || lostEvents > 0;
}

void IntruderLog::pardon(Pid pid) {
    if (std::erase_if(report_.intruders,
                      [pid](const Intruder& row) { return row.targetPid == pid; }) > 0) {
        changed_ = rowsRemoved_ = true;
    }
}

void IntruderLog::clear() {
    report_ = {};
    changed_ = rowsRemoved_ = true;
}

std::optional<IntruderReport> IntruderLog::takeNews() {
    if (!std::exchange(changed_, false)) {
        return std::nullopt;
    }
    IntruderReport news{.complete = std::exchange(rowsRemoved_, false),
                        .requestsForAllCpus = report_.requestsForAllCpus,
                        .lostEvents = report_.lostEvents};
    std::ranges::copy_if(
        report_.intruders, std::back_inserter(news.intruders),
        [&](const Intruder& row) { return news.complete || changedIds_.contains(row.id); });
    changedIds_.clear();
    return news;
}

} // namespace coreshield
