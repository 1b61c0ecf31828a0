#include "helper/protection/irqbalance.h"

#include <fmt/format.h>
#include <poll.h>

namespace coreshield {

using namespace std::chrono_literals;

void Irqbalance::apply(const CpuSet& reserved, News& news) {
    Ban& ban = journal_.irqbalance;
    trouble_.reset();
    const Pid pid = findIrqbalance().value_or(0);
    if (ban.pid != pid) {
        ban = {};
    }
    if (std::exchange(pid_, pid) != pid) {
        question_ = {};
        isNew_ = wasSteering_;
    }
    const auto outcome = attempt([&] {
        if (pid != 0 && !reserved.empty()) {
            learn();
        }
        if (ban.pid != 0) {
            tell(reserved, news);
        }
    });
    if (const Error* error = outcome.error()) {
        trouble_ = {reserved, reserved.empty()
                                  ? fmt::format("irqbalance still avoids the CPUs. {} Restart it.",
                                                error->what())
                                  : fmt::format("irqbalance cannot be told to avoid {}. {} Set "
                                                "IRQBALANCE_BANNED_CPULIST, or stop it.",
                                                reserved.label(), error->what())};
    }
    wasSteering_ = !reserved.empty();
    if (reserved.empty()) {
        contested_ = isNew_ = false;
        backoff_.forget();
    }
}

/// It may sleep before it reads a request, and shows its old bans until its next round.
bool Irqbalance::isRecent(std::uint64_t sinceNs) const {
    return std::chrono::nanoseconds(monotonicNs() - sinceNs) < 3 * interval_;
}

void Irqbalance::learn() {
    Ban& ban = journal_.irqbalance;
    const bool isKnown = ban.pid != 0;
    if (isKnown && (ban.pending || isRecent(ban.toldNs))) {
        return;
    }
    if (question_ && askedNs_ < ban.toldNs) { // Its answer is out of date, but must have come.
        if (pollfd answer{.fd = question_.get(), .events = POLLIN}; poll(&answer, 1, 0) <= 0) {
            return;
        }
        question_ = {};
    }
    if (!question_) {
        question_ = sendToIrqbalance(pid_, "setup", 1ms);
        askedNs_ = monotonicNs();
    }
    FileDescriptor asked = std::exchange(question_, {});
    const auto setup = asked ? receiveSetup(asked, isKnown ? 50ms : 300ms) : std::nullopt;
    if (!setup) {
        question_ = std::move(asked); // Closing it might end irqbalance with SIGPIPE.
        if (!isKnown && !isRecent(askedNs_)) {
            throw Error(ErrorKind::Failed, "It does not answer.");
        }
        return;
    }
    interval_ = setup->interval;
    if (!isKnown || setup->banned != ban.told) {
        contested_ = ban.told != ban.own;
        ban = {pid_, setup->banned, setup->banned};
    }
}

void Irqbalance::tell(const CpuSet& reserved, News& news) {
    Ban& ban = journal_.irqbalance;
    const CpuSet wanted = ban.own | reserved;
    if (wanted == ban.told && !ban.pending) {
        contested_ = false;
        return;
    }
    if (contested_ && !backoff_.allows("bans")) {
        throw Error(ErrorKind::Conflict, "Another program keeps changing its bans, {}.",
                    Backoff::policy);
    }
    const bool wasPending = std::exchange(ban.pending, true);
    journal_.tryCommit();
    // The reconciler tries again while something is protected. After that there is no other chance.
    const auto patience = reserved.empty() ? std::min(interval_ + 2s, 15s) : 0s;
    if (!sendToIrqbalance(ban.pid, "settings cpus " + (wanted.empty() ? "NULL" : wanted.toString()),
                          patience + 1ms)) {
        if (reserved.empty()) {
            throw Error(ErrorKind::Failed, "It does not answer.");
        }
        ban.pending = wasPending;
        return;
    }
    ban = {ban.pid, ban.own, wanted, monotonicNs()};
    journal_.tryCommit();
    if (contested_ || isNew_) {
        news.tell("irqbalance",
                  fmt::format("irqbalance {}, and was told to avoid {}.",
                              isNew_ ? "started" : "had its bans replaced", reserved.label()));
    }
    contested_ = isNew_ = false;
}

void Irqbalance::report(Health& health) const {
    if (trouble_) {
        health.troubles.push_back(*trouble_);
    }
}

} // namespace coreshield
