#include "helper/deadlines/miss_explainer.h"

#include "base/rows.h"

namespace coreshield {
namespace {

Delay named(const RawPart& raw, NameResolver& resolver) {
    Delay part{raw.cause, raw.ns, raw.name};
    if (raw.actor) {
        part.actor = resolver.name(*raw.actor);
        part.name = part.actor->name;
        if (raw.cause == MissCause::Task && (raw.actor->flags & CS_ACTOR_KERNEL) != 0) {
            part.interrupt = Cause{.kind = CauseKind::KernelThread}; // For the advice.
        }
    } else if (raw.interrupt) {
        part.interrupt = resolver.name(*raw.interrupt, raw.cpu);
        part.name = part.interrupt->label();
    }
    return part;
}

/// Never of a set-user-ID program or from before a change of user. The caller's right to see it is
/// checked against what the process is by then.
void addStack(Miss& miss, const Actor& thread, const cs_stack* stack) {
    if (stack != nullptr && stack->is_plain != 0 && stack->uid == thread.uid) {
        const auto count = std::min<std::size_t>(stack->word_count, CS_STACK_WORDS);
        miss.stacks.push_back({.thread = thread,
                               .copy = StackCopy{stack->pc,
                                                 stack->sp,
                                                 stack->fp,
                                                 stack->lr,
                                                 {stack->words, stack->words + count}}});
    }
}

} // namespace

Miss MissExplainer::explain(const Cycle& cycle, bool withStacks) const {
    constexpr std::size_t holderDelaysKept = 3;
    const auto longestFirst = [this](Pid tid, Interval time) {
        auto parts = divide(tid, time);
        std::ranges::stable_sort(parts, std::greater{}, &RawPart::ns);
        return parts;
    };
    Miss miss{.startNs = cycle.time.fromNs,
              .lengthNs = cycle.time.lengthNs(),
              .thread = resolver.name(cycle.thread)};
    const auto parts = longestFirst(cycle.thread.tid, cycle.time);
    for (const RawPart& raw : parts) {
        MissPart& part = miss.parts.emplace_back(MissPart{named(raw, resolver)});
        if ((raw.cause == MissCause::Lock || raw.cause == MissCause::Io) && raw.actor &&
            history.threads().contains(raw.actor->tid)) {
            for (const RawPart& holders : longestFirst(raw.actor->tid, raw.longest)) {
                if (part.holderDelays.size() < holderDelaysKept &&
                    holders.ns * 20 >= raw.longest.lengthNs()) {
                    part.holderDelays.push_back(named(holders, resolver));
                }
            }
        }
    }
    miss.tidy();

    if (const auto main = std::ranges::find(parts, miss.cause, &RawPart::cause);
        withStacks && main != parts.end()) {
        // At the very end of a part, a thread has moved on. Only a lock's holder is wanted there.
        const std::uint64_t endNs = main->longest.toNs;
        const std::uint64_t withinNs = endNs - 1 - (main->longest.lengthNs() / 8);
        addStack(miss, miss.thread, history.stackOf(cycle.thread.tid, withinNs));
        if (const std::optional<cs_actor> other = main->actor) {
            const cs_stack* within = history.stackOf(other->tid, withinNs);
            const bool isTelling = miss.cause != MissCause::Lock && within != nullptr &&
                                   within->monotonic_ns >= main->longest.fromNs;
            addStack(miss, resolver.name(*other),
                     isTelling ? within : history.stackOf(other->tid, endNs));
        }
    }
    return miss;
}

} // namespace coreshield
