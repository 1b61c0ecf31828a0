#pragma once

#include "bpf/trace_abi.h"
#include "helper/ebpf/interrupt_names.h"
#include "model/interruptions.h"

#include <map>

namespace coreshield {

/// A cause in the kernel's numbers. Names are looked up once a sample, and not once an event.
struct RawCause {
    auto operator<=>(const RawCause&) const = default;

    CauseKind kind = CauseKind::Other;
    std::uint32_t id = 0; // A hard IRQ's source, a soft IRQ's kind, or a task's user.
    std::array<char, CS_NAME_BYTES> name{};
    std::array<std::uint64_t, 2> functions{}; // The latest last.
    std::uint64_t tickDependency = 0;
    bool flushedTlb = false;
    std::optional<Reason> reason; // Of an IPI.
};

struct RawSegment {
    RawCause cause;
    std::optional<cs_actor> actor;
    std::uint64_t startNs = 0;
    std::uint64_t lengthNs = 0;
    std::uint64_t ownNs = 0;
    std::uint32_t depth = 0;
};

struct RawInterruption {
    std::uint64_t startNs = 0;
    std::uint64_t lengthNs = 0;
    std::vector<RawSegment> timeline;
    std::uint64_t unlistedSegments = 0;
};

/// Puts one workload's interruptions on one CPU together from that CPU's events.
class InterruptionBuilder {
public:
    struct State {
        std::uint64_t monotonicNs = 0;
        std::uint64_t lostEvents = 0;
        cs_actor running{};
        bool isWorkload = false;
        bool isWaiting = false;
    };

    struct Batch {
        Histogram lengths;
        std::uint64_t openNs = 0;
        std::uint64_t foreignSwitches = 0;
        std::uint64_t missedSwitches = 0;
        std::uint64_t throttles = 0;
        std::map<RawCause, Histogram> causes;
        std::vector<RawInterruption> records;
        std::vector<std::uint64_t> unlistedNs; // The lengths of those that had no room.
    };

    /// Right after a handler the kernel may run soft IRQs or switch tasks, and no hook tells that
    /// the workload has not run in between. A gap this short is therefore part of the
    /// interruption. On a slow machine, so is one no longer than the handler, up to the second
    /// limit.
    static constexpr std::uint64_t exitNs = 10'000;
    static constexpr std::uint64_t slowestExitNs = 200'000;
    /// Before a hard IRQ, and between two soft ones.
    static constexpr std::uint64_t reentryNs = 1'000;

    /// Events before `fromNs` are ignored.
    InterruptionBuilder(std::size_t workloadIndex, std::uint64_t fromNs, IpiLines ipiLines = {})
        : bit_(1U << workloadIndex), ipiLines_(std::move(ipiLines)), restartNs_(fromNs) {}

    void keepRecords(std::uint64_t thresholdNs, std::size_t most);
    /// At first, and after events were lost: until the next switch, or a restart.
    bool isBlind() const { return frames_.empty(); }
    /// Drops what is under way. Earlier events are ignored from here on.
    void restart(const State& state);
    /// In the order of time.
    void add(const cs_record& record);
    /// What has ended since the last call. `lostEvents` is the CPU's count at `now`.
    Batch batch(std::uint64_t now, std::uint64_t lostEvents);

private:
    struct OpenInterruption {
        RawInterruption record;
        std::vector<std::pair<RawCause, std::uint64_t>> ownNs;
        std::optional<std::uint64_t> lastHandlerNs; // If it ended with one.
        bool endedWithASoftIrq = false;
    };

    bool isInterrupted() const;
    void step(const cs_record& record);
    void apply(const cs_record& record);
    void enter(CauseKind kind, const cs_event& event);
    void leave(CauseKind kind);
    void switchTasks(const cs_record& record);
    void begin(const cs_event& event);
    bool goesOnWith(const cs_event& event, std::uint64_t gapNs) const;
    void end(const cs_event& event);
    void endSegment(std::size_t frame);
    void note(RawSegment segment);
    void finish();
    void noteLosses(std::uint64_t lostEvents);
    bool wasRunning(const cs_actor& task) const;
    void goBlind();

    std::uint32_t bit_;
    IpiLines ipiLines_;
    std::uint64_t thresholdNs_ = 0;
    std::size_t mostRecords_ = Interruptions::maxRecords;

    std::uint64_t restartNs_;
    std::uint64_t now_ = 0;
    std::uint64_t handlerNs_ = 0;      // The length of the latest.
    std::uint64_t tickDependency_ = 0; // At the latest hard IRQ.
    std::uint16_t lost_ = 0;
    std::vector<RawSegment> frames_; // The task, and what is nested in it.
    bool sawItCome_ = false;         // The task is known from a switch, and not from /proc.
    bool isWorkload_ = false;
    bool isWaiting_ = false;
    std::map<std::uint32_t, cs_record> ipis_; // On their way, by vector.
    OpenInterruption open_;                   // Under way, or just ended and perhaps to go on.
    bool isOpen_ = false;
    Batch batch_;
};

} // namespace coreshield
