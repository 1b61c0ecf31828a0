#include "helper/deadlines/deadline_sampler.h"

#include "base/clock.h"
#include "base/rows.h"
#include "system/hypervisor.h"

namespace coreshield {
namespace {

constexpr std::uint64_t readingsPerSecond = std::chrono::seconds(1) / samplePeriod;

std::uint64_t membershipOf(std::size_t follower) {
    return std::uint64_t{1} << (CS_FIRST_FOLLOWER + follower);
}

/// A thread that is admitted alone shares its locks with the rest of its process.
std::set<Pid> rootsOf(const Subscription& subscription, const Admitted& admitted) {
    std::set<Pid> roots{subscription.workload};
    roots.insert(subscription.cycles()->morePids.begin(), subscription.cycles()->morePids.end());
    for (const auto& [id, admission] : admitted.admissions) {
        if (subscription.workload == 0 && admission.cpus.intersects(subscription.cpus)) {
            std::ranges::copy(processesIn(admission.cgroup), std::inserter(roots, roots.end()));
        }
    }
    roots.erase(0);
    return roots;
}

bool followsOneWorkload(const Subscription& subscription, const Admitted& admitted) {
    const auto isThere = [&](const auto& each) {
        return each.second.cpus.intersects(subscription.cpus);
    };
    return subscription.cycles()->morePids.empty() &&
           (subscription.workload != 0 || std::ranges::count_if(admitted.admissions, isThere) < 2);
}

} // namespace

/// One whose cycle options alone have changed keeps what is known of its threads.
void DeadlineSampler::carryOver(const std::vector<Subscription>& subscriptions) {
    for (const Subscription& each : subscriptions) {
        const auto isIt = [&](const auto& known) { return known.second.subscription == each; };
        for (auto& [number, follower] : followers_) {
            if (const Subscription& present = follower.subscription;
                each.cycles() != nullptr && each.withCyclesOf(present) == present &&
                !contains(subscriptions, present) && std::ranges::none_of(followers_, isIt)) {
                follower.subscription = each;
                follower.check.setOptions(*each.cycles());
            }
        }
    }
}

bool DeadlineSampler::configure(Monitor* monitor, const std::vector<Subscription>& subscriptions,
                                const Admitted& admitted, bool protecting) {
    const auto follows = [](const Subscription& each) { return each.cycles() != nullptr; };
    const CpuSet cpus = cpusOf(subscriptions, follows);
    const bool wasAttached = programs_.programs.has_value();
    if (monitor == nullptr) {
        programs_.drop();
        followers_.clear();
    } else {
        programs_.keep(!cpus.empty() || (protecting && wasAttached),
                       {feature::deadlines, "Cycles and waits cannot be followed",
                        "Use a distribution's kernel, 6.1 or later."},
                       monitor->programs().sharedMaps());
        carryOver(subscriptions);
        std::erase_if(followers_, [&](const auto& each) {
            const bool goes = !contains(subscriptions, each.second.subscription);
            if (goes) {
                monitor->programs().members().remove(membershipOf(each.first));
            }
            return goes;
        });
    }
    if (history_) {
        std::uint32_t bits = 0;
        for (const auto& each : followers_) {
            bits |= 1U << each.first;
        }
        history_->keepOnly(bits);
    }
    if (followers_.empty()) {
        history_.reset();
        early_.clear();
        waitsUntilNs_.clear();
        marks_.read(monotonicNs(), [](Pid) { return 0; });
    }
    if (monitor == nullptr || !programs_.programs) {
        return false;
    }

    CyclePrograms& programs = *programs_.programs;
    for (const Subscription& each : subscriptions) {
        const auto isIt = [&](const auto& known) { return known.second.subscription == each; };
        std::size_t number = 0;
        for (; followers_.contains(number); ++number) {
        }
        if (follows(each) && std::ranges::none_of(followers_, isIt) && number < maxFollowers) {
            monitor->programs().members().remove(membershipOf(number));
            followers_.emplace(
                number,
                Follower{each, {each.cpus, *each.cycles(), each.trace && each.trace->stacks}});
            searches_.clear();
        }
    }
    admitted_ = admitted;
    follow(monitor->programs().members());
    const bool takesStacks = std::ranges::any_of(subscriptions, [&](const Subscription& each) {
        return follows(each) && each.trace->stacks;
    });
    const bool isNew = !history_ && !followers_.empty();
    if (isNew) {
        programs.take(); // What earlier followers left.
        isVirtual_ = Platform::identify(SystemFiles("/")).hypervisor != Hypervisor::None;
    }
    const bool hasInterrupted = programs.configure(cpus, takesStacks);
    if (isNew) {
        history_.emplace(monotonicNs());
    }
    return hasInterrupted || !wasAttached;
}

void DeadlineSampler::follow(MemberTable members) {
    for (auto& [number, follower] : followers_) {
        std::set<Pid> roots = rootsOf(follower.subscription, admitted_);
        const std::set<Pid> known = std::exchange(follower.roots, roots);
        std::erase_if(roots, [&, bit = membershipOf(number)](Pid pid) {
            return known.contains(pid) || (members.membershipsOf(pid) & bit) != 0;
        });
        members.add(roots, membershipOf(number));
    }
}

std::vector<Cycle> DeadlineSampler::takeEvents(CyclePrograms::Batch batch,
                                               const Monitor::Reading& reading,
                                               SchedulingHistory& history) {
    for (const auto& [cpu, records] : reading.trace.events) {
        CpuHistory& ofCpu = history.cpu(cpu);
        for (const cs_record& record : records) {
            ofCpu.addInterrupt(record.event);
        }
    }
    for (const cs_stack& stack : batch.stacks) {
        history.add(stack);
    }
    for (const ProgramStart& start : reading.trace.starts.value_or(StartLog{}).programs) {
        history.forgetStacks(start.actor.pid, start.monotonicNs);
    }
    append(early_, std::move(batch.events));
    std::ranges::stable_sort(early_, {}, &cs_cycle_event::monotonic_ns);
    const auto later =
        std::ranges::upper_bound(early_, reading.monotonicNs, {}, &cs_cycle_event::monotonic_ns);
    std::vector<Cycle> cycles;
    for (const cs_cycle_event& event : std::ranges::subrange(early_.begin(), later)) {
        if (const auto cycle = history.add(event)) {
            cycles.push_back(*cycle);
        }
        if (event.kind == CS_CYCLE_EXEC) { // Another program may have marks.
            searches_.erase(event.actors[0].tid);
        }
    }
    early_.erase(early_.begin(), later);
    for (auto& [number, follower] : followers_) {
        follower.waits = {.lostEvents = batch.lostEvents};
    }
    return cycles;
}

/// A wait that may turn out to be the thread's own is left until it has ended.
void DeadlineSampler::addWaits(const MissExplainer& explainer, std::uint64_t nowNs) {
    auto before = std::exchange(waitsUntilNs_, {});
    for (const auto& [tid, thread] : explainer.history.threads()) {
        const bool isQuiet = !thread.isSettled() || thread.now().kind == Activity::Kind::Asleep;
        const Interval time{before[tid], isQuiet ? thread.sinceNs() : nowNs};
        waitsUntilNs_[tid] = std::max(time.fromNs, time.toNs);
        if (time.fromNs >= time.toNs) {
            continue;
        }
        const Waits waits = waitsOf(explainer.history, tid, time);
        for (auto& [number, follower] : followers_) {
            if ((thread.followers & (1U << number)) != 0) {
                follower.waits += waits;
            }
        }
    }
}

/// A process is searched in each of its first ten readings, and then well within a loop's lease.
std::vector<MarkedLoops::Reading> DeadlineSampler::readMarks(MemberTable members,
                                                             std::uint64_t nowNs) {
    constexpr std::size_t searchesPerReading = 16;
    const auto deadlineOf = [&](Pid pid) {
        std::uint64_t leastNs = 0;
        for (const auto& [number, follower] : followers_) {
            const std::uint64_t ns = follower.subscription.cycles()->deadlineNs;
            if ((members.membershipsOf(pid) & membershipOf(number)) != 0 && ns != 0) {
                leastNs = leastNs == 0 ? ns : std::min(leastNs, ns);
            }
        }
        return leastNs;
    };
    auto before = std::exchange(searches_, {});
    std::size_t searched = 0;
    for (const Pid pid : members.processesWith(CS_MEMBERSHIPS & ~std::uint64_t{0xff})) {
        const std::uint64_t age = before[pid];
        const bool isDue =
            (age < readingsPerSecond || age % (2 * readingsPerSecond) == 0) && deadlineOf(pid) != 0;
        const bool waits = isDue && ++searched > searchesPerReading;
        if (isDue && !waits) {
            marks_.find(pid);
        }
        searches_[pid] = age + (waits ? 0 : 1);
    }
    return marks_.read(nowNs, deadlineOf);
}

void DeadlineSampler::read(Monitor& monitor, const Monitor::Reading& reading,
                           const std::vector<Subscription>& ending) {
    if (!history_ || !programs_.programs) {
        return;
    }
    SchedulingHistory& history = *history_;
    CyclePrograms& programs = *programs_.programs;
    const MemberTable members = monitor.programs().members();
    if (++readings_ % readingsPerSecond == 0) { // A unit may have started another process.
        follow(members);
    }
    const std::vector<Cycle> cycles = takeEvents(programs.take(), reading, history);
    const auto marks = readMarks(members, reading.monotonicNs);
    history.families = 0;
    for (const auto& [number, follower] : followers_) {
        history.families |= followsOneWorkload(follower.subscription, admitted_) ? 1U << number : 0;
    }
    const MissExplainer explainer{history, monitor.resolver(), isVirtual_};
    addWaits(explainer, reading.monotonicNs);
    for (auto& [number, follower] : followers_) {
        if (follower.subscription.cycles()->deadlineNs == 0) {
            continue;
        }
        DeadlineCheck::News news{reading.monotonicNs, 1U << number, cycles, marks,
                                 contains(ending, follower.subscription)};
        std::erase_if(news.marks, [&, bit = membershipOf(number)](const auto& each) {
            return (members.membershipsOf(each.thread.pid) & bit) == 0;
        });
        follower.deadlines = follower.check.check(news, explainer);
        follower.deadlines->isProtected =
            std::ranges::all_of(follower.subscription.cpus.list(),
                                [this](Cpu cpu) { return admitted_.protections.contains(cpu); });
    }
    history.forgetOld(reading.monotonicNs);
    if (followers_.begin()->second.waits.lostEvents > 0) { // What is under way has a gap in it.
        history_.emplace(monotonicNs());
        early_.clear();
    }
}

void DeadlineSampler::addTo(Sample& sample, const Subscription& subscription) const {
    for (const auto& [number, follower] : followers_) {
        if (follower.subscription == subscription) {
            sample.deadlines = follower.deadlines;
            sample.waits = follower.waits;
        }
    }
}

std::vector<Note> DeadlineSampler::shortcomings() const {
    if (programs_.programs && !programs_.programs->withoutFaults().empty()) {
        return {{feature::trace,
                 fmt::format("The kernel refused the hooks for page faults on {}, so those that do "
                             "not sleep count as a thread's own work.",
                             programs_.programs->withoutFaults().label())}};
    }
    return present({programs_.whyNot});
}

} // namespace coreshield
