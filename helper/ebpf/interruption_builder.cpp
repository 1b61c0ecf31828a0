#include "helper/ebpf/interruption_builder.h"

#include "helper/ebpf/record_text.h"

#include <unistd.h>
#include <utility>

namespace coreshield {
namespace {

constexpr std::size_t maxFrames = 8;
constexpr std::size_t maxRawCauses = 256;

void identify(RawSegment& frame, const cs_actor& task) {
    frame.cause.kind =
        (task.flags & CS_ACTOR_KERNEL) != 0 ? CauseKind::KernelThread : CauseKind::Task;
    frame.cause.id = task.uid;
    frame.actor = task;
    std::ranges::copy(task.name, frame.cause.name.begin());
    if ((task.flags & CS_ACTOR_IDLE) != 0) {
        frame.cause = {.kind = CauseKind::Idle};
        frame.actor.reset();
    } else if (task.pid == 0) {
        frame.cause.name = {};
    }
}

RawSegment frameOf(const cs_actor& task, std::uint64_t now) {
    RawSegment frame{.startNs = now};
    identify(frame, task);
    return frame;
}

/// Some senders have a remedy of their own.
std::optional<Reason> reasonFor(std::uint32_t vector, const std::optional<cs_actor>& sender) {
    if (sender && (sender->flags & CS_ACTOR_KERNEL) != 0) {
        if (const std::string name = textOf(sender->name); name == "ksmd" || name == "khugepaged") {
            return name == "ksmd" ? Reason::Ksm : Reason::Khugepaged;
        }
    }
    if (static const auto self = static_cast<Pid>(getpid()); sender && sender->pid == self) {
        return Reason::CoreShield;
    }
    switch (vector) {
    case CS_VECTOR_RESCHEDULE:
        return Reason::Reschedule;
    case CS_VECTOR_CALL_FUNCTION:
        return Reason::FunctionCall;
    case CS_VECTOR_IRQ_WORK:
        return Reason::IrqWork;
    default:
        return std::nullopt;
    }
}

/// A segment is at least as long as those inside it, so what is kept is still a tree.
void keepLongestSegments(RawInterruption& record) {
    auto& segments = record.timeline;
    if (segments.size() > Interruption::maxSegments) {
        std::ranges::sort(segments, std::greater{}, [](const RawSegment& segment) {
            return std::pair(segment.lengthNs, ~segment.depth);
        });
        record.unlistedSegments += segments.size() - Interruption::maxSegments;
        segments.resize(Interruption::maxSegments);
    }
}

void keepLongestRecords(InterruptionBuilder::Batch& batch, std::size_t most) {
    std::ranges::sort(batch.records, std::greater{}, &RawInterruption::lengthNs);
    for (; batch.records.size() > most; batch.records.pop_back()) {
        batch.unlistedNs.push_back(batch.records.back().lengthNs);
    }
}

} // namespace

void InterruptionBuilder::keepRecords(std::uint64_t thresholdNs, std::size_t most) {
    thresholdNs_ = thresholdNs;
    mostRecords_ = most;
}

void InterruptionBuilder::restart(const State& state) {
    restartNs_ = now_ = state.monotonicNs;
    lost_ = static_cast<std::uint16_t>(state.lostEvents);
    frames_ = {frameOf(state.running, now_)};
    sawItCome_ = false;
    isWorkload_ = state.isWorkload;
    isWaiting_ = state.isWaiting;
    isOpen_ = isInterrupted();
    open_ = {.record = {.startNs = now_}};
}

bool InterruptionBuilder::isInterrupted() const {
    return !isBlind() && (isWorkload_ ? frames_.size() > 1 : isWaiting_);
}

void InterruptionBuilder::noteLosses(std::uint64_t lostEvents) {
    if (const auto lost = static_cast<std::uint16_t>(lostEvents);
        std::exchange(lost_, lost) != lost) {
        if (isOpen_) { // It lasted at least until the last event.
            end({});
        }
        goBlind();
    }
}

/// An interruption that is still under way is dropped.
void InterruptionBuilder::goBlind() {
    if (std::exchange(isOpen_, false)) {
        open_ = {};
    }
    finish();
    frames_.clear();
    ipis_.clear();
}

/// Exec gives a thread its process's ID, and a task that has ended can have none.
bool InterruptionBuilder::wasRunning(const cs_actor& task) const {
    const auto& came = frames_[0].actor;
    if (const bool isIdle = (task.flags & CS_ACTOR_IDLE) != 0; isIdle || !came) {
        return isIdle && !came;
    }
    return task.tid == came->tid || task.tid == came->pid || task.tid == 0;
}

void InterruptionBuilder::add(const cs_record& record) {
    if (record.event.monotonic_ns < restartNs_) {
        return;
    }
    noteLosses(record.event.lost);
    if (record.event.kind == CS_EVENT_SWITCH && !isBlind() && sawItCome_ &&
        !wasRunning(record.actors[0])) {
        batch_.missedSwitches += isOpen_ || isWorkload_ ? 1U : 0U;
        goBlind();
    }
    step(record);
    if (record.event.kind == CS_EVENT_NMI && !isBlind()) { // It is told after it has ended.
        step({.event = {.monotonic_ns = now_ + record.event.detail, .kind = CS_EVENT_HARD_LEAVE}});
    }
}

void InterruptionBuilder::step(const cs_record& record) {
    if (isBlind() && record.event.kind != CS_EVENT_SWITCH) {
        return;
    }
    const std::uint64_t before =
        std::exchange(now_, std::max<std::uint64_t>(now_, record.event.monotonic_ns));
    if (isOpen_) {
        frames_.back().ownNs += now_ - before;
    }
    apply(record);
    if (isInterrupted() != isOpen_) {
        isOpen_ ? end(record.event) : begin(record.event);
    }
}

void InterruptionBuilder::apply(const cs_record& record) {
    const cs_event& event = record.event;
    switch (event.kind) {
    case CS_EVENT_SWITCH:
        switchTasks(record);
        break;
    case CS_EVENT_WAITING:
        isWaiting_ = (event.id & bit_) != 0 ? (event.detail & bit_) != 0 : isWaiting_;
        break;
    case CS_EVENT_SOFT_ENTER:
        enter(CauseKind::SoftIrq, event);
        break;
    case CS_EVENT_HARD_ENTER:
        enter(CauseKind::HardIrq, event);
        break;
    case CS_EVENT_NMI:
        enter(CauseKind::Nmi, event);
        break;
    case CS_EVENT_SOFT_LEAVE:
        leave(CauseKind::SoftIrq);
        break;
    case CS_EVENT_HARD_LEAVE:
        leave(frames_.back().cause.kind == CauseKind::Nmi ? CauseKind::Nmi : CauseKind::HardIrq);
        break;
    case CS_EVENT_FUNCTION:
        // A CPU that polls in idle runs remote calls there, and the task is no cause of them.
        if (RawCause& cause = frames_.back().cause; cause.functions[1] != event.detail &&
                                                    cause.kind != CauseKind::Idle &&
                                                    cause.kind != CauseKind::Task) {
            cause.functions = {cause.functions[1], event.detail};
        }
        break;
    case CS_EVENT_TLB_SHOOTDOWN:
        frames_.back().cause.flushedTlb = frames_.back().cause.kind == CauseKind::HardIrq;
        break;
    case CS_EVENT_IPI:
        ipis_[event.id] = record;
        break;
    default:
        break;
    }
}

void InterruptionBuilder::enter(CauseKind kind, const cs_event& event) {
    if (frames_.size() == maxFrames) { // The kernel has withheld the ends of some.
        leave(frames_.back().cause.kind);
    }
    RawSegment& frame =
        frames_.emplace_back(RawSegment{.cause = {kind, event.id}, .startNs = now_});
    if (kind == CauseKind::HardIrq) {
        frame.cause.tickDependency = tickDependency_ = event.detail;
        const std::uint32_t vector = ipiLines_.vectorOf(event.id);
        if (const auto ipi = ipis_.extract(vector)) {
            frame.actor = ipi.mapped().actors[0];
            frame.cause.functions[1] = ipi.mapped().event.detail;
        }
        frame.cause.reason = reasonFor(vector, frame.actor);
    }
}

void InterruptionBuilder::leave(CauseKind kind) {
    if (frames_.back().cause.kind == kind) { // Tracing can begin inside a handler.
        handlerNs_ = now_ - frames_.back().startNs;
        endSegment(frames_.size() - 1);
        frames_.pop_back();
    }
}

void InterruptionBuilder::switchTasks(const cs_record& record) {
    const bool couldRun =
        isWorkload_ ? (record.actors[0].flags & CS_ACTOR_RUNNABLE) != 0 : isWaiting_;
    if (!isBlind() && couldRun && (record.actors[1].flags & CS_ACTOR_IDLE) != 0) {
        ++batch_.throttles;
    }
    if (!isBlind() && (record.actors[0].tid != 0 || !sawItCome_)) {
        identify(frames_[0], record.actors[0]); // It may have run exec since it came.
    }
    for (; !frames_.empty(); frames_.pop_back()) {
        endSegment(frames_.size() - 1);
    }
    frames_.push_back(frameOf(record.actors[1], now_));
    sawItCome_ = true;
    isWorkload_ = (record.event.id & bit_) != 0;
    isWaiting_ = (record.event.detail & bit_) != 0;
}

bool InterruptionBuilder::goesOnWith(const cs_event& event, std::uint64_t gapNs) const {
    if (event.kind == CS_EVENT_SOFT_ENTER && event.detail != 0) { // The workload has not run since.
        return open_.record.lengthNs > 0 && gapNs <= slowestExitNs;
    }
    if (!open_.lastHandlerNs || event.kind == CS_EVENT_WAITING) {
        return false;
    }
    // The workload's own system calls can raise one soft IRQ after another.
    const bool reenters = event.kind == CS_EVENT_HARD_ENTER ||
                          (event.kind == CS_EVENT_SOFT_ENTER && open_.endedWithASoftIrq);
    return gapNs <=
           (reenters ? reentryNs : std::clamp(*open_.lastHandlerNs, exitNs, slowestExitNs));
}

void InterruptionBuilder::begin(const cs_event& event) {
    const RawInterruption& last = open_.record;
    const std::uint64_t endNs = last.startNs + last.lengthNs;
    const std::uint64_t gap = now_ - endNs;
    if (goesOnWith(event, gap)) {
        note({.cause = {CauseKind::KernelExit}, .startNs = endNs, .lengthNs = gap, .ownNs = gap});
    } else {
        finish();
        open_.record.startNs = now_;
    }
    isOpen_ = true;
    for (RawSegment& frame : frames_) { // A wake-up comes in the middle of something.
        frame.startNs = now_;
        frame.cause.functions[0] = 0;
    }
}

void InterruptionBuilder::end(const cs_event& event) {
    for (std::size_t frame = frames_.size(); frame > 0; --frame) {
        endSegment(frame - 1);
    }
    isOpen_ = false;
    open_.record.lengthNs = now_ - open_.record.startNs;
    open_.endedWithASoftIrq = event.kind == CS_EVENT_SOFT_LEAVE;
    open_.lastHandlerNs = open_.endedWithASoftIrq || event.kind == CS_EVENT_HARD_LEAVE
                              ? std::optional(handlerNs_)
                              : std::nullopt;
}

void InterruptionBuilder::endSegment(std::size_t frame) {
    if (!isOpen_ || (frame == 0 && isWorkload_)) {
        return;
    }
    RawSegment& segment = frames_[frame];
    segment.lengthNs = now_ - segment.startNs;
    segment.depth = static_cast<std::uint32_t>(frame - (isWorkload_ ? 1 : 0));
    note(segment);
    segment.ownNs = 0;
}

void InterruptionBuilder::note(RawSegment segment) {
    if (segment.lengthNs == 0) {
        return;
    }
    const CauseKind kind = segment.cause.kind;
    batch_.foreignSwitches += kind == CauseKind::Task || kind == CauseKind::KernelThread ? 1U : 0U;
    if (const auto irq = kind == CauseKind::KernelThread ? irqOfThread(textOf(segment.cause.name))
                                                         : std::nullopt) {
        segment.cause = {
            .kind = CauseKind::HardIrq, .id = CS_VECTORS + *irq, .tickDependency = tickDependency_};
        segment.actor.reset();
    }

    auto& shares = open_.ownNs;
    const auto shareOf = [&](const RawCause& cause) {
        return std::ranges::find(shares, cause, &std::pair<RawCause, std::uint64_t>::first);
    };
    const RawCause cause = shares.size() < maxRawCauses || shareOf(segment.cause) != shares.end()
                               ? segment.cause
                               : RawCause{};
    const auto share = shareOf(cause);
    (share != shares.end() ? *share : shares.emplace_back(cause, 0)).second += segment.ownNs;

    open_.record.timeline.push_back(segment);
    if (open_.record.timeline.size() >= 4 * Interruption::maxSegments) {
        keepLongestSegments(open_.record);
    }
}

void InterruptionBuilder::finish() {
    RawInterruption& record = open_.record;
    if (record.lengthNs > 0) {
        batch_.lengths.add(record.lengthNs);
        auto& causes = batch_.causes;
        for (const auto& [cause, ns] : open_.ownNs) {
            causes[causes.size() < maxRawCauses || causes.contains(cause) ? cause : RawCause{}].add(
                ns);
        }
        if (record.lengthNs >= thresholdNs_) {
            keepLongestSegments(record);
            std::ranges::sort(record.timeline, {}, [](const RawSegment& segment) {
                return std::pair(segment.startNs, segment.depth);
            });
            batch_.records.push_back(record);
        }
        if (batch_.records.size() >= 2 * mostRecords_) {
            keepLongestRecords(batch_, mostRecords_);
        }
    }
    // The vectors keep their memory.
    record.lengthNs = record.unlistedSegments = 0;
    record.timeline.clear();
    open_.ownNs.clear();
    open_.lastHandlerNs.reset();
}

InterruptionBuilder::Batch InterruptionBuilder::batch(std::uint64_t now, std::uint64_t lostEvents) {
    noteLosses(lostEvents);
    const RawInterruption& last = open_.record;
    if (isOpen_) {
        batch_.openNs = std::max(now, now_) - last.startNs;
    } else if (!open_.lastHandlerNs || now > last.startNs + last.lengthNs + slowestExitNs) {
        finish();
    } else {
        batch_.openNs = last.lengthNs;
    }
    keepLongestRecords(batch_, mostRecords_);
    return std::exchange(batch_, {});
}

} // namespace coreshield
