#include "helper/deadlines/cpu_history.h"

namespace coreshield {

void CpuHistory::addSwitch(std::uint64_t ns, const cs_actor& prev, const cs_actor& next) {
    cs_actor task = prev;
    if (running && (running->flags & CS_ACTOR_STAND_IN) != 0) {
        task.flags |= CS_ACTOR_STAND_IN;
    }
    tasks.add({0, ns}, task);
    running = next;
}

void CpuHistory::closeInnermost(std::uint64_t ns) {
    if (!handlers_.empty()) {
        interrupts.add({sinceNs_, ns}, handlers_.back());
    }
    sinceNs_ = ns;
}

void CpuHistory::addInterrupt(const cs_event& event) {
    constexpr std::size_t deepest = 8;
    if (std::exchange(lost_, event.lost) != event.lost || event.kind == CS_EVENT_SWITCH ||
        handlers_.size() == deepest) { // An end was lost.
        handlers_.clear();
    }
    switch (event.kind) {
    case CS_EVENT_SOFT_ENTER:
        closeInnermost(event.monotonic_ns);
        handlers_.push_back({CauseKind::SoftIrq, event.id});
        break;
    case CS_EVENT_HARD_ENTER:
        closeInnermost(event.monotonic_ns);
        handlers_.push_back(
            {.kind = CauseKind::HardIrq, .id = event.id, .tickDependency = event.detail});
        break;
    case CS_EVENT_SOFT_LEAVE:
    case CS_EVENT_HARD_LEAVE:
        closeInnermost(event.monotonic_ns);
        handlers_.resize(handlers_.size() - (handlers_.empty() ? 0 : 1));
        break;
    case CS_EVENT_NMI:
        closeInnermost(event.monotonic_ns);
        interrupts.add({event.monotonic_ns, event.monotonic_ns + event.detail}, {CauseKind::Nmi});
        break;
    case CS_EVENT_FUNCTION:
        if (!handlers_.empty()) {
            if (handlers_.back().functions[1] != 0) { // Each function has its own time.
                closeInnermost(event.monotonic_ns);
            }
            handlers_.back().functions[1] = event.detail;
        }
        break;
    case CS_EVENT_TLB_SHOOTDOWN:
        if (!handlers_.empty()) {
            handlers_.back().flushedTlb = true;
        }
        break;
    default:
        break;
    }
}

void CpuHistory::forgetBefore(std::uint64_t ns) {
    tasks.forgetBefore(ns);
    interrupts.forgetBefore(ns);
    stalls.forgetBefore(ns);
}

} // namespace coreshield
