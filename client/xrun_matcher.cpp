#include "client/xrun_matcher.h"

#include "base/rows.h"

namespace coreshield {

/// One of the node's own process comes first. But a driver that is late makes others late.
Miss* XrunMatcher::cycleBehind(const Xrun& xrun) {
    const auto fit = [&](const Miss& cycle) {
        const bool overlaps =
            cycle.startNs < xrun.toNs && cycle.startNs + cycle.lengthNs > xrun.fromNs;
        return std::tuple(overlaps, cycle.thread.pid == xrun.pid, cycle.thread.isRealTime(),
                          cycle.lengthNs);
    };
    const auto best = std::ranges::max_element(cycles_, {}, fit);
    return best != cycles_.end() && std::get<0>(fit(*best)) ? &*best : nullptr;
}

Deadlines XrunMatcher::match(const Deadlines& threads, GraphNews graph, std::uint64_t nowNs,
                             bool isLast) {
    constexpr std::uint64_t lagNs = 1'500'000'000;
    quantumNs_ = graph.quantumNs.value_or(quantumNs_);
    append(cycles_, threads.misses);
    append(xruns_, std::move(graph.xruns));
    Deadlines result{.deadlineNs = quantumNs_,
                     .cycles = graph.cycles,
                     .isProtected = threads.isProtected,
                     .countsXruns = true};
    const auto list = [&](Miss miss) {
        result.missed += miss.xruns;
        result.worstNs = std::max(result.worstNs, miss.lengthNs);
        result.list(std::move(miss));
    };
    // A cycle that is still under way has yet to be told of.
    const std::uint64_t settledNs =
        isLast ? UINT64_MAX : nowNs - std::min(nowNs, threads.openNs + lagNs);
    std::erase_if(xruns_, [&](const Xrun& xrun) {
        if (xrun.toNs > settledNs) {
            return false;
        }
        if (Miss* cycle = cycleBehind(xrun)) {
            cycle->node = cycle->xruns == 0 ? xrun.node : cycle->node;
            cycle->xruns += xrun.count;
        } else {
            const std::uint64_t ns = xrun.toNs - xrun.fromNs;
            list({.startNs = xrun.fromNs,
                  .lengthNs = ns,
                  .parts = {{{MissCause::Unexplained, ns}}},
                  .xruns = xrun.count,
                  .node = xrun.node});
        }
        return true;
    });
    std::erase_if(cycles_, [&](const Miss& cycle) {
        const std::uint64_t endNs = cycle.startNs + cycle.lengthNs;
        const bool goes =
            endNs + (2 * quantumNs_) < settledNs &&
            std::ranges::none_of(xruns_, [&](const Xrun& each) { return each.fromNs < endNs; });
        if (goes && cycle.xruns > 0) {
            list(cycle);
        }
        return goes;
    });
    result.tidy();
    return result;
}

} // namespace coreshield
