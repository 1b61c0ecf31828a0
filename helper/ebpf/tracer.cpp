#include "helper/ebpf/tracer.h"

#include "base/clock.h"
#include "helper/ebpf/ring.h"
#include "system/machine.h"

#include <atomic>
#include <bpf/bpf.h>

namespace coreshield {
namespace {

FileDescriptor makeRing(std::uint32_t kib) {
    FileDescriptor map(bpf_map_create(BPF_MAP_TYPE_RINGBUF, "trace", 0, 0, kib * 1024, nullptr));
    if (!map) {
        throw refusal(errno);
    }
    return map;
}

cs_actor actorOf(const CpuSnapshot& snapshot, Cpu cpu) {
    if (!snapshot.running) {
        return {.cpu = cpu, .flags = CS_ACTOR_IDLE};
    }
    const TaskUsage& task = snapshot.running->usage;
    cs_actor actor{task.pid, task.tid, 0,
                   task.uid, cpu,      static_cast<__u16>(task.kernel ? CS_ACTOR_KERNEL : 0)};
    task.name.copy(actor.name, sizeof(actor.name) - 1);
    return actor;
}

} // namespace

struct Tracer::CpuRing {
    explicit CpuRing(std::uint32_t kib)
        : map(makeRing(kib)), reader(map.get(), std::size_t{kib} * 1024 / sizeof(cs_event)) {}

    FileDescriptor map;
    Ring<cs_record> reader;
};

Tracer::Tracer(MonitorPrograms& programs, std::uint32_t ringKib, Snapshots snapshots)
    : programs_(programs), ringKib_(ringKib), snapshots_(std::move(snapshots)),
      resolver_(Machine::read().tickless, [this](std::uint64_t address) {
          return causes_.programs ? causes_.programs->symbolAt(address) : "";
      }) {}

Tracer::~Tracer() = default;

void Tracer::equip(const CpuSet& cpus) {
    causes_.keep(true,
                 {feature::trace, "Functions, senders and program starts cannot be named", ""},
                 programs_.sharedMaps());
    whyNoRing_.reset();
    if (rings_.empty() && !cpus.empty()) {
        ipiLines_ = IpiLines::find();
    }
    for (const Cpu cpu : cpus.list()) {
        if (!rings_.contains(cpu)) {
            addRing(cpu);
        }
    }
}

void Tracer::addRing(Cpu cpu) {
    try {
        auto ring = std::make_unique<CpuRing>(ringKib_);
        const int fd = ring->map.get();
        check(bpf_map_update_elem(programs_.sharedMaps().rings, &cpu, &fd, BPF_ANY));
        rings_[cpu] = std::move(ring);
    } catch (const Error& error) {
        whyNoRing_ = {feature::trace,
                      fmt::format("CPU {} cannot be traced, because {}.", cpu, error.what()),
                      "Trace fewer CPUs, or give the helper a smaller --trace-buffer."};
    }
}

void Tracer::configure(const CpuSet& wanted, const Thresholds& thresholds) {
    anyTracer_ = !wanted.empty();
    if (causes_.programs) {
        causes_.programs->configure(wanted, anyTracer_);
    }
    std::erase_if(traced_, [&](const auto& each) {
        const bool stays = thresholds.contains(each.first);
        std::atomic_ref(programs_.cpu(each.first).settings.traced).store(stays ? 1 : 0);
        return !stays;
    });
    for (const auto& [cpu, workloads] : thresholds) {
        if (rings_.contains(cpu)) {
            start(cpu);
            follow(cpu, workloads, Interruptions::maxRecordsAmong(thresholds.size()));
        }
    }
}

void Tracer::start(Cpu cpu) {
    if (!traced_.contains(cpu)) {
        rings_.at(cpu)->reader.take(); // What an earlier tracer left.
        cs_cpu& shared = programs_.cpu(cpu);
        traced_[cpu] = {.lostEvents = shared.lost_trace_events};
        std::atomic_ref(shared.settings.traced).store(1);
    }
}

void Tracer::follow(Cpu cpu, const std::map<std::size_t, Wanted>& thresholds, std::size_t records) {
    auto& workloads = traced_.at(cpu).workloads;
    std::erase_if(workloads, [&](const auto& each) {
        return !thresholds.contains(each.first) ||
               each.second.identity != thresholds.at(each.first).identity;
    });
    for (const auto& [index, wanted] : thresholds) {
        workloads
            .try_emplace(index, Followed{wanted.identity,
                                         InterruptionBuilder(index, monotonicNs(), ipiLines_)})
            .first->second.builder.keepRecords(wanted.thresholdNs, records);
    }
    restartTheBlind(cpu);
}

/// A snapshot can take a walk through /proc. If the CPU has switched meanwhile, that event will do.
void Tracer::restartTheBlind(Cpu cpu) {
    const std::uint64_t began = monotonicNs();
    for (auto& [index, followed] : traced_.at(cpu).workloads) {
        if (const auto now = followed.builder.isBlind() ? snapshots_(cpu) : std::nullopt;
            now && now->state.task.start_monotonic <= began) {
            followed.builder.restart(
                {.monotonicNs = began,
                 .lostEvents = now->state.lost_trace_events,
                 .running = actorOf(*now, cpu),
                 .isWorkload = now->running && (now->running->workloads & (1U << index)) != 0,
                 .isWaiting = std::ranges::any_of(now->state.workloads[index].waiters,
                                                  [](auto tid) { return tid != 0; })});
        }
    }
}

Tracer::Reading Tracer::read() {
    Reading reading;
    if (causes_.programs) { // First, so that a task that has ended can still be named.
        const auto execs = causes_.programs->takeExecs();
        StartLog& log = reading.starts.emplace(StartLog{.unlisted = execs.lost});
        for (const cs_exec& exec : execs.records) {
            log.programs.push_back(resolver_.name(exec));
        }
    }
    for (const auto& each : traced_) {
        readCpu(each.first, reading);
    }
    resolver_.forgetLookups(monotonicNs());
    return reading;
}

void Tracer::readCpu(Cpu cpu, Reading& reading) {
    const std::uint64_t now = monotonicNs();
    auto records = rings_.at(cpu)->reader.take();
    const std::uint64_t lost = std::atomic_ref(programs_.cpu(cpu).lost_trace_events).load();
    // An interrupt can come between an event's reading of the clock and its place in the ring.
    std::ranges::stable_sort(records, {},
                             [](const cs_record& each) { return each.event.monotonic_ns; });

    TracedCpu& traced = traced_.at(cpu);
    for (auto& [index, followed] : traced.workloads) {
        for (const cs_record& record : records) {
            followed.builder.add(record);
        }
        auto batch = followed.builder.batch(now, lost);
        Traced& result = reading.workloads[{cpu, index}];
        result = {resolver_.name(batch, cpu), std::move(batch.unlistedNs)};
        result.interruptions.lostEvents = lost - traced.lostEvents;
    }
    traced.lostEvents = lost;
    reading.events[cpu] = std::move(records);
    restartTheBlind(cpu);
}

std::optional<Interruptions> Tracer::Reading::view(Cpu cpu, const std::vector<std::size_t>& indexes,
                                                   std::uint64_t thresholdNs) const {
    std::optional<Interruptions> sum;
    for (const std::size_t index : indexes) {
        const auto found = workloads.find({cpu, index});
        if (found == workloads.end()) {
            continue;
        }
        Interruptions part = found->second.interruptions;
        part.thresholdNs = thresholdNs;
        for (Interruption& record : part.records) {
            record.cpu = cpu;
        }
        std::erase_if(part.records,
                      [&](const Interruption& each) { return each.lengthNs < thresholdNs; });
        part.unlisted = static_cast<std::uint64_t>(std::ranges::count_if(
            found->second.unlistedNs, [&](std::uint64_t ns) { return ns >= thresholdNs; }));
        if (sum) {
            part.openNs = std::max(part.openNs, sum->openNs);
            part.lostEvents = 0; // They are the CPU's.
        }
        (sum ? *sum : sum.emplace()) += part;
    }
    return sum;
}

std::vector<Note> Tracer::shortcomings() const {
    if (!anyTracer_) {
        return {};
    }
    std::vector<Note> notes = present({whyNoRing_, causes_.whyNot});
    if (causes_.programs && !causes_.programs->seesSenders()) {
        notes.push_back({feature::trace, "This kernel does not tell who sent an IPI.",
                         "Linux 6.4 and later do."});
    }
    return notes;
}

} // namespace coreshield
