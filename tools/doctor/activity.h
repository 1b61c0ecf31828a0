#pragma once

#include "system/noise.h"
#include "system/system_files.h"

namespace coreshield::doctor {

/// What each CPU did over a second. A copy that has only one reading gives the means since boot.
class Activity {
public:
    /// Where a copy keeps its earlier reading.
    static constexpr const char* earlierFolder = "earlier";
    static constexpr std::array counterFiles{"proc/interrupts", "proc/stat", "proc/uptime"};
    static constexpr std::chrono::seconds span{1};

    struct Source {
        bool isTick() const;
        bool isDevice() const;

        std::string name; // Its row in /proc/interrupts.
        std::string description;
        double perSecond = 0;
    };

    /// On this machine it takes that second.
    explicit Activity(const SystemFiles& files);

    bool isKnown() const { return seconds_ > 0; }
    /// "over 1.00 s" or "on average since boot"
    std::string when() const;
    /// Those that came at all, the busiest first.
    std::vector<Source> interruptsOn(const CpuSet& cpus) const;
    /// The share of the time; empty if no CPU has ever had any, so that it seems not to be
    /// reported.
    std::optional<double> stealOn(const CpuSet& cpus) const;
    NoiseByCpu noise() const;

private:
    struct Reading {
        CounterTable interrupts;
        std::map<Cpu, CpuTicks> ticks;
        double uptime = 0;
    };

    static Reading read(const SystemFiles& files, const Path& folder);

    Reading earlier_; // All zeros if `sinceBoot_`.
    Reading later_;
    double seconds_ = 0;
    bool sinceBoot_ = false;
};

} // namespace coreshield::doctor
