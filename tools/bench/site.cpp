#include "tools/bench/site.h"

#include "base/clock.h"
#include "base/translation.h"
#include "client/protect_and_admit.h"
#include "system/reservation.h"
#include "system/self_placement.h"

#include <poll.h>

namespace coreshield::bench {

Site::Site(const Plan& plan, Pid runner, Authorize authorize, std::function<void()> checkpoint)
    : plan_(plan), runner_(runner), authorize_(std::move(authorize)),
      checkpoint_(std::move(checkpoint)) {}

void Site::enter() {
    if (protectedCpus().intersects(plan_.cpus)) {
        requireNoWorkload();
    }
    if (protectedCpus().includes(plan_.cpus) && plan_.protection.empty()) {
        admit({});
    } else {
        setProtected(!plan_.onlyObserves);
    }
}

void Site::wait() {
    client().pump(samplePeriod);
    checkpoint_();
}

void Site::requireNoWorkload() {
    Status status;
    authorize_([&] {
        status = client().awaitWith<Status>([this] { wait(); }, &Client::status, Prompt::IfNeeded);
    });
    for (const ProtectionStatus& protection : status.protections) {
        for (const WorkloadStatus& workload : protection.workloads) {
            if (workload.cpus.intersects(plan_.cpus)) {
                throw Error(
                    ErrorKind::Conflict,
                    filled(translate(
                               "bench",
                               "A benchmark would disturb %1, which has %2. Choose another core."),
                           workload.label(), workload.cpus.label()));
            }
        }
    }
}

void Site::admit(const CpuSet& toProtect) {
    const ProtectJob job{
        toProtect, true, plan_.protection, {{plan_.cpus, WorkloadName::of({runner_})}}};
    SelfPlacement().sendHome(runner_); // Pinned there, it would be listed as an intruder.
    authorize_([&] {
        client();
        hasLease_ = hasLease_ || !toProtect.empty();
        if (const auto failure = client()
                                     .awaitWith<ProtectJob::Outcome>(
                                         [this] { wait(); }, protectAndAdmit, job, Prompt::IfNeeded)
                                     .failure()) {
            throw Error(*failure);
        }
    });
    isProtected_ = true;
}

void Site::pin() const {
    if (!kernel().setAffinity(runner_, plan_.cpus)) {
        throw Error(
            ErrorKind::Conflict,
            filled(translate("bench", "Your programs may not run on %1. Choose other CPUs."),
                   plan_.cpus.label()));
    }
}

void Site::setProtected(bool isWanted) {
    if (isWanted) {
        admit(plan_.reserved);
        return;
    }
    if (hasLease_) {
        client().awaitWith([this] { wait(); }, &Client::endLeases, Prompt::Never);
        hasLease_ = false;
    }
    isProtected_ = false;
    pin();
}

std::optional<std::string> Site::trace(std::function<void(const Sample&)> listener) {
    const auto outcome = attempt([&] {
        TraceSession& session = trace_.emplace(client());
        authorize_([&] { session.start(plan_.cpus, runner_, TraceOptions{0}, checkpoint_); });
        session.onSample(std::move(listener));
    });
    if (outcome.ok()) {
        return std::nullopt;
    }
    trace_.reset();
    checkpoint_();
    if (outcome.failedWith(ErrorKind::Cancelled)) {
        throw Error(*outcome.error());
    }
    return outcome.message();
}

void Site::pump(int wakeFd) {
    if (trace_) {
        trace_->pump(wakeFd);
    } else {
        pollfd wake{.fd = wakeFd, .events = POLLIN};
        poll(&wake, 1, static_cast<int>(samplePeriod.count()));
    }
}

void Site::check() const {
    if (kernel().affinityOf(runner_).value_or(plan_.cpus) != plan_.cpus) {
        throw Error(
            ErrorKind::Failed,
            filled(translate("bench", "The benchmark lost %1, which was released, protected by "
                                      "someone else or taken offline. Start it again."),
                   plan_.cpus.label()));
    }
}

/// If the helper does not answer, the lease still ends with this process.
void Site::leave() {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    const auto waitBriefly = [&] {
        client().pump(samplePeriod);
        if (std::chrono::steady_clock::now() > limit) {
            throw Error(ErrorKind::TryAgain,
                        translate("bench",
                                  "The benchmark has ended, but the helper does not answer. "
                                  "Check \"core-shieldctl status\"."));
        }
    };
    if (trace_) {
        trace_->onSample({});
    }
    if (std::exchange(hasLease_, false)) {
        client().awaitWith(waitBriefly, &Client::endLeases, Prompt::Never);
    }
}

} // namespace coreshield::bench
