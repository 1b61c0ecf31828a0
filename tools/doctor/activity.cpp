#include "tools/doctor/activity.h"

#include "base/text.h"
#include "base/translation.h"
#include "model/irq_role.h"

#include <thread>

namespace coreshield::doctor {

bool Activity::Source::isTick() const {
    return name == "HVS" || roleOfIrq(description) == IrqRole::Timer;
}

bool Activity::Source::isDevice() const {
    return isDecimal(name) && roleOfIrq(description) == IrqRole::Device;
}

Activity::Reading Activity::read(const SystemFiles& files, const Path& folder) {
    constexpr double longestUptime = 1e10;

    Reading reading{CounterTable::parse(files.whole(folder / "proc/interrupts").value_or("")),
                    parseCpuTicks(files.whole(folder / "proc/stat").value_or(""))};
    const double uptime =
        toNumber<double>(cut(files.value(folder / "proc/uptime"), ' ').first).value_or(0);
    reading.uptime = uptime >= 0.01 && uptime < longestUptime && !reading.interrupts.columns.empty()
                         ? uptime
                         : 0;
    return reading;
}

Activity::Activity(const SystemFiles& files) {
    const Reading first = read(files, files.isLive() ? "" : earlierFolder);
    if (files.isLive()) {
        std::this_thread::sleep_for(span);
    }
    later_ = read(files, "");
    sinceBoot_ = first.uptime <= 0 || later_.uptime - first.uptime <= 0.01;
    earlier_ = sinceBoot_ ? Reading{later_.interrupts} : first;
    for (CounterTable::Row& row : earlier_.interrupts.rows) {
        row.counts = sinceBoot_ ? std::vector<std::uint32_t>(row.counts.size()) : row.counts;
    }
    seconds_ = later_.uptime - earlier_.uptime;
}

std::string Activity::when() const {
    return !sinceBoot_ ? filled(translate("doctor", "over %1"),
                                formatDuration(static_cast<std::uint64_t>(seconds_ * 1e9)))
                       : translate("doctor", "on average since boot");
}

std::vector<Activity::Source> Activity::interruptsOn(const CpuSet& cpus) const {
    const CounterDelta growth(earlier_.interrupts, later_.interrupts);
    CpuSample total;
    for (const Cpu cpu : isKnown() ? cpus.list() : std::vector<Cpu>{}) {
        total.add({.hardSources = growth.on(cpu)});
    }
    total.tidy(0);
    std::vector<Source> sources;
    sources.reserve(total.hardSources.size());
    for (const InterruptUsage& row : total.hardSources) {
        sources.push_back({row.name, row.description, static_cast<double>(row.count) / seconds_});
    }
    return sources;
}

std::optional<double> Activity::stealOn(const CpuSet& cpus) const {
    if (!isKnown() || !reportsSteal(later_.ticks)) {
        return std::nullopt;
    }
    Steal steal;
    for (const auto& [cpu, now] : later_.ticks) {
        if (cpus.contains(cpu)) {
            const auto then = earlier_.ticks.find(cpu);
            steal += {static_cast<std::uint64_t>(seconds_ * 1e9),
                      now.stealNsSince(then != earlier_.ticks.end() ? then->second : CpuTicks{})};
        }
    }
    return steal.share();
}

NoiseByCpu Activity::noise() const {
    const CounterDelta growth(earlier_.interrupts, later_.interrupts);
    NoiseByCpu noise;
    for (const Cpu cpu : isKnown() ? later_.interrupts.columns : std::vector<Cpu>{}) {
        for (const InterruptUsage& row : growth.on(cpu)) {
            noise[cpu].hardIrqs += static_cast<double>(row.count) / seconds_;
        }
        if (earlier_.ticks.contains(cpu) && later_.ticks.contains(cpu)) {
            noise[cpu].busy = later_.ticks.at(cpu).busyShareSince(earlier_.ticks.at(cpu));
        }
    }
    return noise;
}

} // namespace coreshield::doctor
