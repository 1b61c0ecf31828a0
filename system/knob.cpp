#include "system/knob.h"

#include "base/text.h"
#include "system/cgroups.h"

namespace coreshield {
namespace {

constexpr const char* shallowLatencyUs = "2"; // Allows C1, and nothing deeper.
constexpr unsigned slowVmstatSeconds = 120;

bool isHex(Knob::Kind kind) {
    return kind <= Knob::Kind::Writeback && kind != Knob::Kind::Irq;
}

std::string narrowed(Knob::Kind kind, const std::string& own, const CpuSet& avoided,
                     const Machine& machine) {
    const CpuSet mask = CpuSet::fromKernel(own);
    if (!mask.intersects(avoided)) {
        return own;
    }
    // An XPS mask says who sends through the queue, and nobody need.
    const CpuSet rest = mask - avoided;
    return (rest.intersects(machine.online) || kind == Knob::Kind::Xps
                ? rest
                : machine.housekeeping(avoided))
        .toString();
}

} // namespace

void KnobTargets::add(const CpuSet& cpus, const ProtectOptions& options) {
    reserved = reserved | cpus;
    for (const auto& [option, chosen] : {std::pair(ProtectOption::Performance, &performance),
                                         {ProtectOption::ShallowIdle, &shallowIdle},
                                         {ProtectOption::NoTurbo, &noTurbo},
                                         {ProtectOption::OfflineSibling, &offlineSibling}}) {
        *chosen = has(options, option) ? *chosen | cpus : *chosen;
    }
    slowVmstat = slowVmstat || has(options, ProtectOption::SlowVmstat);
}

std::optional<std::string> Knob::read() const {
    // From Linux 6.8 on, the workqueues' own file shows the mask less all isolated partitions.
    auto text = kind == Kind::Workqueues ? tryReadFile(path + "_requested") : std::nullopt;
    text = text ? text : tryReadFile(path);
    if (!text || trimmed(*text).empty()) {
        return std::nullopt;
    }
    if (!holdsMask()) {
        return std::string(trimmed(*text));
    }
    return (isHex(kind) ? CpuSet::fromHex(*text) : CpuSet::fromKernel(*text)).toString();
}

void Knob::write(const std::string& value) const {
    kernel().write(path, (isHex(kind) ? CpuSet::fromKernel(value).toHex() : value) + "\n");
}

std::string Knob::wanted(const std::string& own, const KnobTargets& targets,
                         const Machine& machine) const {
    switch (kind) {
    case Kind::Governor:
        return cpus.intersects(targets.performance) ? "performance" : own;
    case Kind::IdleLatency: { // "n/a" allows no latency at all, and 0 any.
        const bool stricter = own == "n/a" || own == "1";
        return cpus.intersects(targets.shallowIdle) && !stricter ? shallowLatencyUs : own;
    }
    case Kind::Vmstat:
        return targets.slowVmstat && toNumber<unsigned>(own) < slowVmstatSeconds
                   ? std::to_string(slowVmstatSeconds)
                   : own;
    case Kind::TimerMigration:
        return targets.reserved.empty() ? own : "1";
    case Kind::Boost:
        return !(cpus.empty() ? targets.noTurbo : cpus & targets.noTurbo).empty() ? "0" : own;
    case Kind::NoTurbo:
        return targets.noTurbo.empty() ? own : "1";
    case Kind::Online:
        return offlines(targets).empty() ? own : "0";
    case Kind::RealTimeLimit:
        return own;
    case Kind::Cpuset:
        if (targets.spares(parentOf(path.substr(cgroupFolder("").native().size())),
                           CpuSet::fromKernel(own) & targets.reserved)) {
            return own;
        }
        break;
    default:
        break;
    }
    return narrowed(kind, own, targets.avoided(), machine);
}

CpuSet Knob::offlines(const KnobTargets& targets) const {
    const bool applies = kind == Kind::Online && cpus.intersects(targets.offlineSibling) &&
                         !targets.reserved.includes(cpus);
    return applies ? cpus : CpuSet{};
}

} // namespace coreshield
