// Recordings of any length, of a machine that does not exist.
#pragma once

#include "recording/recorder.h"

#include <random>

namespace coreshield {

/// A busy traced CPU: in each sample, 25 ticks and a few device IRQs, kworkers and tasks, each with
/// a record.
struct MadeUpRecording {
    static constexpr std::uint64_t startNs = 5'000'000'000'000;
    static constexpr std::uint64_t periodNs = 100'000'000;
    static constexpr std::uint64_t spikeNs = 7'000'000;

    static std::uint64_t unixNsAt(std::uint64_t momentNs) {
        return momentNs + 1'700'000'000'000'000'000;
    }

    recording::Header header() const {
        return {.label = name,
                .cpus = cpus,
                .machine = {.host = name, .kernel = "6.1.0", .online = cpus}};
    }

    void interrupt(CpuSample& cpu, std::uint64_t atNs, std::uint64_t ns, const Cause& cause,
                   Pid pid = 0) const {
        Interruptions& traced =
            cpu.interruptions ? *cpu.interruptions : cpu.interruptions.emplace();
        Segment segment{.cause = cause, .startNs = atNs, .lengthNs = ns, .ownNs = ns};
        if (pid != 0) {
            segment.actor = {pid, pid, 1, 0, cpu.cpu, cause.name, "/usr/bin/" + cause.name, name};
            cpu.tasks.push_back(
                {.pid = pid, .tid = pid, .name = cause.name, .switches = 1, .runNs = ns});
        } else {
            (cause.kind == CauseKind::SoftIrq ? cpu.softSources : cpu.hardSources)
                .push_back({cause.name, cause.description, 1, ns});
            ++(cause.kind == CauseKind::SoftIrq ? cpu.softIrqs : cpu.hardIrqs);
        }
        traced.thresholdNs = 1000;
        traced.intervalNs = periodNs;
        traced.lengths.add(ns);
        traced.causes.emplace_back(CauseTally{cause}).lengths.add(ns);
        traced.records.push_back({atNs, ns, {segment}, 0, cpu.cpu});
    }

    CpuSample cpuSample(Cpu number, std::uint64_t index) {
        if (index >= offlineFromSample) {
            return {.cpu = number,
                    .intervalNs = periodNs,
                    .contextSwitches = 0,
                    .time = TimeSplit{.offlineNs = periodNs},
                    .workload = WorkloadTime{},
                    .offlineNs = periodNs};
        }
        if (index >= idleFromSample) {
            return {.cpu = number,
                    .intervalNs = periodNs,
                    .contextSwitches = 0,
                    .time = TimeSplit{.idleNs = periodNs},
                    .workload = WorkloadTime{},
                    .interruptions = Interruptions{.intervalNs = periodNs}};
        }
        const std::uint64_t fromNs = startNs + (index * periodNs);
        const auto length = [this](std::uint64_t leastNs) {
            return leastNs + (dice() % (4 * leastNs));
        };
        CpuSample cpu{.cpu = number, .intervalNs = periodNs, .contextSwitches = 6};
        for (std::uint64_t tick = 0; tick < 25; ++tick) {
            interrupt(
                cpu, fromNs + (tick * 3'000'000), length(2000),
                {CauseKind::HardIrq, "LOC", "Local timer interrupts", {}, Reason::TickNotNohzFull});
        }
        for (std::uint64_t place = 0; place < 2; ++place) {
            const std::uint64_t atNs = fromNs + 80'000'000 + (place * 2'000'000);
            const auto pick = static_cast<Pid>(dice() % 6);
            interrupt(cpu, atNs, length(3000),
                      {CauseKind::HardIrq, std::to_string(40 + pick),
                       pick == 0 ? name : "nvme0q" + std::to_string(pick)});
            interrupt(cpu, atNs + 400'000, length(1000),
                      {CauseKind::SoftIrq, pick % 2 == 0 ? "RCU" : "SCHED"});
            interrupt(cpu, atNs + 800'000, length(20'000),
                      {CauseKind::Task, "task" + std::to_string(pick)},
                      static_cast<Pid>(1000 + pick + (index / 100)));
        }
        if (index == spikeSample && number == cpus.list().back()) {
            interrupt(cpu, fromNs + 90'000'000, spikeNs, {CauseKind::Task, name}, 999);
        }
        const std::uint64_t stolenNs = cpu.interruptions.value_or(Interruptions{}).lengths.totalNs;
        cpu.tasks.push_back(
            {.pid = 7, .tid = 7, .name = "loop", .workload = true, .runNs = periodNs - stolenNs});
        cpu.workload = {periodNs - stolenNs, stolenNs};
        cpu.time = {.taskNs = periodNs - stolenNs, .hardIrqNs = stolenNs};
        cpu.tidy(100);
        return cpu;
    }

    /// The loop misses once in each second, and waits for a lock at the spike.
    Deadlines deadlines(std::uint64_t index) const {
        constexpr std::uint64_t us = 1000;
        const Actor loop{.pid = 7,
                         .tid = 7,
                         .cpu = cpus.list().back(),
                         .name = "loop",
                         .policy = Policy::Fifo,
                         .priority = 50};
        const Actor holder{
            .pid = 7, .tid = 8, .uid = 0, .name = name, .policy = Policy::Other, .priority = -5};
        Deadlines kept{.deadlineNs = 1000 * us, .cycles = 100, .worstNs = 200 * us};
        Miss miss{.startNs = startNs + (index * periodNs), .thread = loop};
        if (index == spikeSample) {
            miss.parts = {{{MissCause::Lock, 18'000 * us, name, holder},
                           {{MissCause::Task, 17'000 * us, "task1"}}},
                          {{MissCause::OwnWork, 2000 * us}}};
            miss.stacks = {{loop, {"pthread_mutex_lock (libc.so.6)", name + " (loop.c:12)"}}};
        } else if (index % 10 == 5) {
            miss.parts = {{{MissCause::PageFault, 1500 * us}}};
        }
        if (!miss.parts.empty()) {
            kept.missed = 1;
            kept.worstNs = miss.lengthNs = index == spikeSample ? 20'000 * us : 1500 * us;
            miss.tidy();
            kept.list(miss);
        }
        kept.loops = {{loop, true, kept.cycles, kept.missed}};
        return kept;
    }

    /// Returns the samples, if asked to keep them.
    std::vector<Sample> write(const Path& file, bool keep = true) {
        recording::Recorder recorder(
            file, header(), [this](const std::string& news) { told += news; }, unixNsAt);
        std::vector<Sample> kept;
        for (std::uint64_t index = 0; index < seconds * 10; ++index) {
            Sample sample{.monotonicNs = startNs + ((index + 1) * periodNs)};
            for (const Cpu cpu : cpus.list()) {
                sample.cpus.push_back(cpuSample(cpu, index));
            }
            if (index == spikeSample) {
                sample.starts = {
                    {{sample.monotonicNs - 1,
                      {.pid = 999, .tid = 999, .uid = 0, .name = name, .executable = name},
                      name}}};
            }
            if (hasDeadline) {
                sample.deadlines = deadlines(index);
                sample.waits = Waits{.lockNs = index == spikeSample ? 18'000'000U : 0};
            }
            recorder.add(sample);
            if (index == 19) {
                const Intruder intruder{.id = 1,
                                        .pid = 5,
                                        .name = name,
                                        .asked = cpus,
                                        .lastUnixMs = ~0U * 1000ULL,
                                        .lastMonotonicNs = UINT64_MAX / 2};
                recorder.add(recording::Change{.monotonicNs = sample.monotonicNs,
                                               .status = Status{.cpus = cpus},
                                               .mark = name});
                recorder.add(recording::Change{.monotonicNs = sample.monotonicNs,
                                               .intruders = IntruderReport{{intruder}}});
            }
            if (keep) {
                kept.push_back(std::move(sample));
            }
        }
        recorder.finish();
        if (const auto& failure = recorder.failure()) {
            throw Error(*failure);
        }
        return kept;
    }

    std::uint64_t seconds = 4;
    CpuSet cpus{2, 3};
    std::uint64_t spikeSample = 12; // On the last CPU, a task takes spikeNs.
    std::string name = "hog";       // Of that task, and wherever else a stranger chooses the text.
    std::uint64_t offlineFromSample = UINT64_MAX;
    std::uint64_t idleFromSample = UINT64_MAX;
    bool hasDeadline = false;
    std::mt19937_64 dice{1};
    std::string told; // By the recorder.
};

} // namespace coreshield
