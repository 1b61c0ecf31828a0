#include "client/baseline.h"

#include "base/clock.h"
#include "client/client.h"
#include "system/kernel.h"
#include "system/machine.h"
#include "system/process.h"

namespace coreshield {

CpuSample measureBaseline(Pid pid, const std::stop_token& stop) {
    constexpr std::uint64_t lengthNs = 2'000'000'000;
    constexpr std::size_t maxTasks = 128;
    const std::uint64_t limitNs = monotonicNs() + (10 * lengthNs);
    Sample total;
    Client client;
    client.listen({.sample = [&](const Sample& sample) { total.add(sample, maxTasks); },
                   .status = [](const Status&) {},
                   .intruders = [](const IntruderReport&) {},
                   .helperLeft = [] {}});
    const auto wait = [&] {
        client.pump(samplePeriod);
        if (stop.stop_requested() || monotonicNs() > limitNs) {
            throw Error(ErrorKind::Cancelled, "The measurement was given up.");
        }
    };
    const CpuSet online = Machine::read().online;
    CpuSet allowed;
    for (const ThreadId thread : threadsOf(pid)) {
        allowed = allowed | kernel().affinityOf(thread.tid).value_or(CpuSet{});
    }
    requireFeature(
        client.awaitWith<Status>(wait, &Client::subscribe, allowed & online, pid, Prompt::Never),
        feature::monitor);
    while (total.cpus.empty() || total.cpus[0].intervalNs < lengthNs) {
        wait();
    }
    // What ran on a CPU that the process never waited for took nothing from it.
    std::erase_if(total.cpus, [](const CpuSample& cpu) { return !cpu.ownership(); });
    CpuSample sum = total.merged();
    sum.tidy(maxTasks);
    return sum;
}

} // namespace coreshield
