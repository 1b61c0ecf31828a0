#include "gui/pages/slowdown_banner.h"

#include "base/clock.h"
#include "base/rows.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <QPointer>

namespace coreshield {
namespace {

/// Over some seconds, so that the banner does not flicker.
NoiseByCpu recentLoad(const MachineState& state, const CpuSet& cpus) {
    constexpr std::ptrdiff_t readingsWeighed = 5;
    NoiseByCpu load;
    for (const Cpu cpu : state.machine().wholeCores(cpus).list()) {
        const auto& readings = state.noiseOf(cpu);
        const auto count = std::min(std::ssize(readings), readingsWeighed);
        std::for_each(readings.end() - count, readings.end(), [&](const Noise& noise) {
            load[cpu].busy += noise.busy / static_cast<double>(count);
        });
    }
    return load;
}

} // namespace

SlowdownBanner::SlowdownBanner(Session& session, const QWidget& page)
    : Banner("slowdowns", theme::caution), session_(session) {
    connect(&session, &Session::polled, this, [this, &page] {
        if (page.isVisible()) {
            look();
            countSmis();
        }
    });
    connect(&session, &Session::selectionChanged, this, [this] {
        readings_.clear();
        setNotice({});
    });
}

void SlowdownBanner::look() {
    if (std::exchange(isReading_, true)) {
        return;
    }
    const CpuSet cpus = session_.selection();
    session_.link().compute<Reading>(
        [cpus, banner = QPointer(this)](const Result<Reading>& reading) {
            if (!banner) {
                return;
            }
            banner->isReading_ = false;
            if (reading.ok() && cpus == banner->session_.selection()) {
                banner->add(reading.value());
            }
        },
        [cpus, root = session_.root(), machine = session_.machine(),
         load = recentLoad(session_.machineState(), cpus)] {
            const SystemFiles files(root);
            return Reading{monotonicNs(), doctor::Throttles::read(files, cpus),
                           doctor::checkPace(files, machine, cpus, load)};
        });
}

void SlowdownBanner::countSmis() {
    if (!hasSmiCounter_ || session_.whyNoEbpf() || std::exchange(isCounting_, true)) {
        return;
    }
    session_.link().call<SmiCount>(
        [banner = QPointer(this)](const Result<SmiCount>& smis) {
            if (banner) {
                banner->isCounting_ = false;
                banner->hasSmiCounter_ = !smis.failedWith(ErrorKind::Unsupported);
                banner->smis_ = smis.ok() ? std::optional(smis.value()) : std::nullopt;
            }
        },
        &Client::smis, Prompt::Never);
}

void SlowdownBanner::add(Reading reading) {
    constexpr std::uint64_t memoryNs = 60'000'000'000;
    reading.smis = smis_;
    std::erase_if(readings_, [&](const Reading& each) {
        return each.monotonicNs + memoryNs < reading.monotonicNs;
    });
    const Reading& last = readings_.emplace_back(std::move(reading));
    const doctor::Throttles& before = readings_.front().throttles;
    const auto since = [](std::uint64_t then, std::uint64_t now) {
        return now - std::min(then, now);
    };

    doctor::Findings findings = doctor::checkHeat(
        {since(before.core, last.throttles.core), since(before.package, last.throttles.package)},
        session_.selection(), tr("in the last minute").toStdString());
    append(findings, last.pace);
    // A helper that has restarted counts from zero again.
    const SmiCount now = last.smis.value_or(SmiCount{});
    for (const Reading& each : readings_) {
        if (each.smis && each.smis->intervalNs < now.intervalNs) {
            append(findings, doctor::checkSmis({since(each.smis->count, now.count),
                                                now.intervalNs - each.smis->intervalNs}));
            break;
        }
    }
    QStringList lines;
    for (const doctor::Finding& finding : findings) {
        lines << qt(finding.summary + " " + finding.fix);
    }
    setNotice(lines.join(u'\n'));
}

} // namespace coreshield
