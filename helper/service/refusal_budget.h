#pragma once

#include "system/process.h"

#include <chrono>
#include <map>

namespace coreshield {

/// Limits the work and the lines of log that a user can cause with calls that are refused. Calls
/// that pass cost nothing here.
class RefusalBudget {
public:
    using Clock = std::chrono::steady_clock;

    static constexpr int burst = 100;
    static constexpr std::chrono::milliseconds refill{200};

    bool isSpent(Uid uid, Clock::time_point now = Clock::now()) const {
        const auto found = fullAt_.find(uid);
        return found != fullAt_.end() && found->second - now > (burst - 1) * refill;
    }

    void charge(Uid uid, Clock::time_point now = Clock::now()) {
        std::erase_if(fullAt_, [&](const auto& each) { return each.second <= now; });
        fullAt_.try_emplace(uid, now).first->second += refill;
    }

private:
    std::map<Uid, Clock::time_point> fullAt_; // When each user's budget will be whole again.
};

} // namespace coreshield
