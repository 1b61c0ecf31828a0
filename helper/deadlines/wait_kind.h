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
        Clock, // A sleep until a given time.
        Device,
        Condition,
    };

    static WaitKind of(const cs_wait& wait);

    bool canBeOwn() const { return what >= For::Timer; }
    bool isSleep() const { return what == For::Timer || what == For::Clock; }
    auto operator<=>(const WaitKind&) const = default;

    For what = For::Device;
    std::int32_t call = 0;
    std::uint32_t descriptor = 0;
    std::uint64_t site = 0; // Of a sleep.
};

/// Learns which of a thread's waits is its own: the one that paces its loop. The others, such as a
/// read in a loop that a timer drives, lie inside its cycles.
class OwnWait {
public:
    bool is(const WaitKind& kind) const;
    /// As LoopTally::wait.
    const char* name() const;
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
