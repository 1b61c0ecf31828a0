#include "helper/deadlines/history.h"

#include <ranges>

namespace coreshield {
namespace {

constexpr std::uint64_t keptNs = 5'000'000'000;
constexpr std::uint64_t stacksKeptNs = 1'000'000'000;
constexpr std::size_t stacksKept = 64; // Of each thread, from one sample to the next.

std::uint64_t before(std::uint64_t ns, std::uint64_t byNs) {
    return ns - std::min(ns, byNs);
}

} // namespace

ThreadHistory& SchedulingHistory::update(const cs_cycle_event& event, std::size_t actor) {
    ThreadHistory& found = thread(event.actors[actor].tid);
    found.actor = event.actors[actor];
    found.followers = event.followers[actor];
    found.hasEnded = false;
    return found;
}

std::optional<Cycle> SchedulingHistory::add(const cs_cycle_event& event) {
    std::optional<Interval> ended;
    switch (event.kind) {
    case CS_CYCLE_SWITCH:
        cpu(event.cpu).addSwitch(event.monotonic_ns, event.actors[0], event.actors[1]);
        if (event.followers[0] != 0) {
            ended = update(event, 0).leaveCpu(event);
        }
        if (event.followers[1] != 0) {
            update(event, 1).getCpu(event);
        }
        break;
    case CS_CYCLE_WAKING:
        ended = update(event, 0).wake(event);
        break;
    case CS_CYCLE_MOVE:
        update(event, 0).move(event.monotonic_ns, event.cpu);
        break;
    case CS_CYCLE_EXEC:
        ended = update(event, 0).endProgram();
        forgetStacks(event.actors[0].pid, event.monotonic_ns);
        break;
    case CS_CYCLE_EXIT:
        ended = update(event, 0).exit(event.monotonic_ns);
        break;
    case CS_CYCLE_FAULTS:
        update(event, 0).assumeRunning(event.cpu);
        update(event, 0).faults.add({event.since_ns, event.monotonic_ns}, event.amount_ns);
        break;
    default:
        cpu(event.cpu).stalls.add({event.since_ns, event.monotonic_ns}, {});
    }
    if (!ended) {
        return std::nullopt;
    }
    const ThreadHistory& owner = thread(event.actors[0].tid);
    const bool isLast = event.kind == CS_CYCLE_EXEC || event.kind == CS_CYCLE_EXIT;
    return Cycle{*ended,          owner.actor,
                 owner.followers, isLast ? before(event.monotonic_ns, ended->fromNs) : 0,
                 owner.wakeCpu(), isLast ? nullptr : owner.ownWait().name()};
}

void SchedulingHistory::add(const cs_stack& stack) {
    stacks_[stack.tid].push_back(stack);
}

const cs_stack* SchedulingHistory::stackOf(Pid tid, std::uint64_t ns) const {
    if (const auto found = stacks_.find(tid); found != stacks_.end()) {
        for (const cs_stack& stack : found->second | std::views::reverse) {
            if (stack.monotonic_ns <= ns) {
                return &stack;
            }
        }
    }
    return nullptr;
}

void SchedulingHistory::forgetStacks(Pid pid, std::uint64_t execNs) {
    for (auto& [tid, stacks] : stacks_) {
        while (!stacks.empty() && stacks.front().pid == pid &&
               stacks.front().monotonic_ns <= execNs) {
            stacks.pop_front();
        }
    }
    std::erase_if(stacks_, [](const auto& each) { return each.second.empty(); });
}

bool SchedulingHistory::areKin(const ThreadHistory& thread, const cs_actor& other) const {
    const auto found = threads_.find(other.tid);
    return other.pid == thread.actor.pid ||
           (found != threads_.end() &&
            (found->second.followers & thread.followers & families) != 0);
}

void SchedulingHistory::keepOnly(std::uint32_t followers) {
    for (auto& [tid, each] : threads_) {
        each.followers &= followers;
    }
    std::erase_if(threads_, [](const auto& each) { return each.second.followers == 0; });
}

void SchedulingHistory::forgetOld(std::uint64_t nowNs) {
    const std::uint64_t usualNs = before(nowNs, keptNs);
    std::erase_if(threads_, [&](const auto& each) {
        // One that has ended may just have let a lock go.
        return each.second.hasEnded && each.second.sinceNs() < before(nowNs, stacksKeptNs);
    });
    std::uint64_t oldestNs = usualNs;
    for (auto& [tid, each] : threads_) {
        const std::uint64_t ns = std::min(usualNs, each.cycleStartNs().value_or(usualNs));
        each.forgetBefore(ns);
        oldestNs = std::min(oldestNs, ns);
    }
    for (auto& [number, each] : cpus_) {
        each.forgetBefore(oldestNs);
    }
    // The last one of a followed thread says where it still waits.
    std::erase_if(stacks_, [&](auto& each) {
        return !threads_.contains(each.first) &&
               each.second.back().monotonic_ns < before(nowNs, stacksKeptNs);
    });
    for (auto& [tid, stacks] : stacks_) {
        while (stacks.size() > stacksKept ||
               (stacks.size() > 1 && stacks[1].monotonic_ns < before(nowNs, stacksKeptNs))) {
            stacks.pop_front();
        }
    }
}

} // namespace coreshield
