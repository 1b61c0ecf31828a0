#pragma once

#include "model/cause.h"

#include <algorithm>

namespace coreshield {

struct ProgramStart {
    static void fields(auto& self, auto&& visit) {
        visit("monotonic_ns", self.monotonicNs);
        visit("actor", self.actor);
        visit("parent_name", self.parentName);
        visit("parent_uid", self.parentUid);
    }

    std::uint64_t monotonicNs = 0;
    Actor actor;
    std::string parentName;
    std::optional<Uid> parentUid;
};

/// Every exec on the machine, oldest first.
struct StartLog {
    static constexpr std::size_t maxPerSample = 1024;
    static constexpr std::size_t maxPerRun = 100'000;

    static void fields(auto& self, auto&& visit) {
        visit("programs", self.programs);
        visit("unlisted", self.unlisted);
    }

    void add(const StartLog& later, std::size_t most) {
        const auto taken = std::min(later.programs.size(), most - std::min(most, programs.size()));
        std::copy_n(later.programs.begin(), taken, std::back_inserter(programs));
        unlisted += later.unlisted + later.programs.size() - taken;
    }

    std::vector<ProgramStart> programs;
    std::uint64_t unlisted = 0;
};

} // namespace coreshield
