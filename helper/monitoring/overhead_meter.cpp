#include "helper/monitoring/overhead_meter.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <ctime>
#include <ratio>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr std::size_t maxMeasurements = 8;

std::uint64_t ownCpuNs() {
    return static_cast<std::uint64_t>(std::clock()) * (std::nano::den / CLOCKS_PER_SEC);
}

std::uint64_t ownResidentBytes() {
    const std::string pages = readFile("/proc/self/statm");
    return toNumber<std::uint64_t>(split(pages).at(1)).value_or(0) *
           static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

OverheadMeter::OverheadMeter(EventLoop& loop) : timer_(loop.addTimer([this] { finishFirst(); })) {}

void OverheadMeter::check(std::uint32_t milliseconds) const {
    Overhead::requireLength(milliseconds / 1e3);
    if (byEndNs_.size() >= maxMeasurements) {
        throw Error(ErrorKind::LimitExceeded,
                    "The helper measures itself for at most {} clients at once. Try "
                    "again within a minute.",
                    maxMeasurements);
    }
}

void OverheadMeter::measure(const std::string& busName, std::uint32_t milliseconds, Done done) {
    check(milliseconds);
    Measurement begun{busName, std::move(done), {}, monotonicNs(), ownCpuNs()};
    const std::uint64_t endNs = begun.startNs + (milliseconds * 1'000'000ULL);
    byEndNs_.emplace(endNs, std::move(begun));
    setTimer();
}

void OverheadMeter::forget(const std::string& busName) {
    if (std::erase_if(byEndNs_, [&](const auto& each) { return each.second.busName == busName; }) >
        0) {
        setTimer();
    }
}

void OverheadMeter::finishFirst() {
    // A timer counts from the start of the loop's iteration, so it can fire early.
    if (byEndNs_.begin()->first > monotonicNs()) {
        setTimer();
        return;
    }
    const Measurement ended = std::move(byEndNs_.extract(byEndNs_.begin()).mapped());
    setTimer();
    Overhead overhead{.intervalNs = monotonicNs() - ended.startNs,
                      .helperCpuNs = ownCpuNs() - ended.startCpuNs,
                      .helperResidentBytes = ownResidentBytes()};
    ended.programs.addTo(overhead);
    ended.done(overhead);
}

void OverheadMeter::setTimer() {
    if (byEndNs_.empty()) {
        timer_.stop();
        return;
    }
    const std::uint64_t now = monotonicNs();
    timer_.start(std::chrono::microseconds((std::max(byEndNs_.begin()->first, now) - now) / 1000));
}

} // namespace coreshield
