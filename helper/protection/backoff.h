#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <string>

namespace coreshield {

/// Keeps the helper from fighting another tool: after three repairs of one thing within a minute,
/// it leaves that thing alone for five.
class Backoff {
public:
    using Clock = std::chrono::steady_clock;

    /// For the end of a sentence about the conflict.
    static constexpr const char* policy = "so Core Shield leaves it alone for 5 minutes";

    /// Counts a repair, if it may be made.
    bool allows(const std::string& thing, Clock::time_point now = Clock::now()) {
        using namespace std::chrono_literals;
        std::erase_if(things_, [&](const auto& each) {
            const History& past = each.second;
            return now >= past.restsUntil &&
                   (past.repairs.empty() || now - past.repairs.back() > 1min);
        });
        auto& [repairs, restsUntil] = things_[thing];
        std::erase_if(repairs, [&](Clock::time_point repair) { return now - repair > 1min; });
        if (now >= restsUntil && repairs.size() >= 3) {
            restsUntil = now + 5min;
        }
        if (now < restsUntil) {
            return false;
        }
        repairs.push_back(now);
        return true;
    }

    void forget() { things_.clear(); }

private:
    struct History {
        std::deque<Clock::time_point> repairs;
        Clock::time_point restsUntil;
    };

    std::map<std::string, History> things_;
};

} // namespace coreshield
