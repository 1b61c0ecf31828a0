// What a sample costs each side on a machine of any size, whose counters are made up.
#include "base/clock.h"
#include "dbus/bus.h"
#include "gui/models/history.h"
#include "helper/ebpf/cpu_ledger.h"
#include "tests/benchmarks/rig/rig.h"

#include <iostream>
#include <thread>

namespace coreshield::rig {
namespace {

/// In each sample it runs eight tasks, and takes three vectors, a device IRQ and four soft IRQs.
class MadeUpCpu {
public:
    explicit MadeUpCpu(Cpu number) : number_(number) {}

    CpuSample next() {
        const auto grow = [](cs_counter& counter) {
            counter = {counter.count + 25, counter.ns + 50'000};
        };
        snapshot_.monotonicNs += std::chrono::nanoseconds(samplePeriod).count();
        std::for_each_n(snapshot_.state.vectors, 3, grow);
        std::for_each_n(snapshot_.state.softirqs, 4, grow);
        grow(lines_[number_]);
        for (Pid tid = 1 + (number_ * 8); tid <= 8 + (number_ * 8); ++tid) {
            cs_task& task = tasks_[tid];
            task = {.switches = task.switches + 10, .run_ns = task.run_ns + tid, .pid = tid};
            std::to_string(tid).copy(task.name, sizeof(task.name) - 1);
        }
        CpuReading reading = ledger_.advance(snapshot_, tasks_, lines_);
        reading.sample.cpu = number_;
        for (const TaskReading& task : reading.tasks) {
            reading.sample.tasks.push_back(task.usage);
        }
        return reading.sample;
    }

private:
    Cpu number_;
    CpuSnapshot snapshot_;
    std::map<std::uint32_t, cs_task> tasks_;
    std::map<std::uint32_t, cs_counter> lines_;
    CpuLedger ledger_;
};

double medianPercent(std::vector<std::uint64_t> lengthsNs) {
    std::ranges::sort(lengthsNs);
    return 100 * secondsOf(lengthsNs.at(lengthsNs.size() / 2)) /
           std::chrono::duration<double>(samplePeriod).count();
}

} // namespace

int growth(const Arguments& /*none*/) {
    Bus bus;
    for (Cpu count = 0; std::cin >> count;) {
        std::vector<MadeUpCpu> cpus;
        for (Cpu number = 0; number < count; ++number) {
            cpus.emplace_back(number);
        }
        History history;
        std::vector<std::uint64_t> helperNs;
        std::vector<std::uint64_t> windowNs;
        for (int round = 0; round < 7; ++round) {
            std::this_thread::sleep_for(samplePeriod); // The caches go cold, as they do in use.
            const std::uint64_t began = monotonicNs();
            Sample sample{.monotonicNs = began};
            std::ranges::transform(cpus, std::back_inserter(sample.cpus), &MadeUpCpu::next);
            sample.tidy(128);
            auto message = bus.newCall(helperAddress(), "NeverSent", sample);
            message.seal();
            const std::uint64_t written = monotonicNs();
            history.add(wire::take<Sample>(message));
            helperNs.push_back(written - began);
            windowNs.push_back(monotonicNs() - written);
        }
        std::cout << R"({"helper": )" << medianPercent(helperNs) << R"(, "window": )"
                  << medianPercent(windowNs) << "}\n"
                  << std::flush;
    }
    return 0;
}

} // namespace coreshield::rig
