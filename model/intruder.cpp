#include "model/intruder.h"

#include "base/clock.h"

#include <algorithm>
#include <map>

namespace coreshield {

void Intruder::noteAttemptAt(std::uint64_t momentNs) {
    lastMonotonicNs = momentNs;
    lastBootNs = bootNsAt(momentNs);
    lastUnixMs = unixNsAt(momentNs) / 1'000'000;
    if (firstMonotonicNs == 0) {
        firstMonotonicNs = momentNs;
        firstUnixMs = lastUnixMs;
    }
}

std::vector<Intruder> IntruderReport::merge(const IntruderReport& news) {
    std::map<std::uint64_t, Intruder> known;
    for (Intruder& row : intruders) {
        known.emplace(row.id, std::move(row));
    }
    std::vector<Intruder> fresh;
    for (const Intruder& row : news.intruders) {
        if (const auto old = known.extract(row.id);
            !old || old.mapped().lastAttempt() != row.lastAttempt()) {
            fresh.push_back(row);
        }
    }
    *this = news;
    if (std::exchange(complete, true)) {
        known.clear();
    }
    for (auto& each : known) {
        intruders.push_back(std::move(each.second));
    }
    // The helper drops the same rows.
    std::ranges::sort(intruders, std::greater{}, &Intruder::lastAttempt);
    intruders.resize(std::min(intruders.size(), maxRows));
    return fresh;
}

} // namespace coreshield
