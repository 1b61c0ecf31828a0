#include "helper/service/intruder_log.h"

#include "common/stored_json.h"

#include <algorithm>

namespace coreshield {
namespace {

constexpr unsigned formatVersion = 1;

/// A PID can be used again, but hardly by a program of the same name.
bool isRepeat(const Intruder& row, const Intruder& attempt) {
    return row.pid == attempt.pid && row.outcome == attempt.outcome && row.uid == attempt.uid &&
           (row.executable.empty() ? row.name == attempt.name
                                   : row.executable == attempt.executable);
}

} // namespace

IntruderLog IntruderLog::load(const Path& file) {
    IntruderLog log;
    log.report_ = loadVersioned<IntruderReport>(file, formatVersion);
    for (const Intruder& row : log.report_.intruders) {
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
        changedIds_.insert(row->id);
        *row = std::move(intruder);
        return;
    }
    if (rows.size() >= IntruderReport::maxRows) {
        const auto stalest = std::ranges::min_element(rows, {}, &Intruder::lastUnixMs);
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
