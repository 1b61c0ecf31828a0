// What a thread waits for, judged by its state and the system call that it is in.
#pragma once

#include "bpf/cycles_abi.h"

#include <array>
#include <compare>
#include <cstdint>

namespace coreshield {

struct WaitKind {
    enum class For {
        // These hold a cycle up.
        Lock,
        Page,
        Disk,
        Kernel, // A lock or a completion there.
        Continuing,
        // One of these is the thread's own wait, between its cycles.
        Timer,
        Device,
        Condition,
    };

    static WaitKind of(const cs_wait& wait);

    bool canBeOwn() const { return what >= For::Timer; }
    auto operator<=>(const WaitKind&) const = default;

    For what = For::Device;
    std::int32_t call = 0;
    std::uint32_t descriptor = 0;
};

/// Learns which of a thread's waits is its own: the one that paces its loop. The others, such as a
/// read in a loop that a timer drives, lie inside its cycles.
class OwnWait {
public:
    bool is(const WaitKind& kind) const { return own_.weight > 0 && own_.kind == kind; }
    /// For each wait that can be its own, once that has ended.
    void learn(const WaitKind& kind, bool byTimer);

private:
    struct Vote {
        WaitKind kind;
        unsigned weight = 0;
    };

    unsigned scoreOf(const WaitKind& kind) const;

    std::array<Vote, 16> votes_;
    std::size_t votesCast_ = 0;
    std::size_t sinceOwn_ = 0;
    Vote own_;
};

} // namespace coreshield
