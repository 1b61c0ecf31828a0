#include "system/proc_sampler.h"

#include "base/clock.h"
#include "base/rows.h"

namespace coreshield {

ProcSampler::ProcSampler(Path root) : root_(std::move(root)), last_(read()) {}

ProcSampler::Reading ProcSampler::read() const {
    return {.monotonicNs = monotonicNs(),
            .interrupts = CounterTable::parse(readFile(root_ / "proc/interrupts")),
            .softirqs = CounterTable::parse(readFile(root_ / "proc/softirqs")),
            .switches = parseTaskSwitches(readValue(root_ / "proc/schedstat"))};
}

Sample ProcSampler::sample(const CpuSet& cpus) {
    const Reading before = std::exchange(last_, read());
    const CounterDelta hard(before.interrupts, last_.interrupts);
    const CounterDelta soft(before.softirqs, last_.softirqs);
    Sample sample{.source = Source::Proc, .monotonicNs = last_.monotonicNs};
    for (const Cpu cpu : cpus.list()) {
        CpuSample one{.cpu = cpu, .intervalNs = last_.monotonicNs - before.monotonicNs};
        // /proc/interrupts has a column for each CPU that is online.
        one.offlineNs = contains(last_.interrupts.columns, cpu) ? 0 : one.intervalNs;
        for (const InterruptUsage& row : hard.on(cpu)) {
            one.addCounted(row);
        }
        one.softSources = soft.on(cpu);
        for (const auto& row : one.softSources) {
            one.softIrqs += row.count;
        }
        if (before.switches.contains(cpu) && last_.switches.contains(cpu)) {
            one.contextSwitches = last_.switches.at(cpu) - before.switches.at(cpu);
        }
        one.tidy(0);
        sample.cpus.push_back(std::move(one));
    }
    return sample;
}

} // namespace coreshield
