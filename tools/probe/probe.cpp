#include "tools/probe/probe.h"

#include "tools/probe/probe_loop.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {
namespace {

std::shared_ptr<ProbeMemory> mapSharedMemory() {
    void* memory = mmap(nullptr, sizeof(ProbeMemory), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw Error::system("Cannot get memory for the probe");
    }
    return {new (memory) ProbeMemory{}, [](void* mapped) { munmap(mapped, sizeof(ProbeMemory)); }};
}

} // namespace

std::optional<double> measureTscNs() {
    if (readValue("/sys/devices/system/clocksource/clocksource0/current_clocksource") != "tsc") {
        return std::nullopt;
    }
    return measureTickNs([] { return readTicks(true); }, std::chrono::milliseconds(10));
}

std::uint64_t Probe::finestThresholdNs() {
    constexpr std::uint64_t reads = 16;
    constexpr std::uint64_t iterationsToAGap = 8; // So that noting a gap does not cause one.
    std::uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 64; ++round) {
        const std::uint64_t first = monotonicNs();
        std::uint64_t last = first;
        for (std::uint64_t read = 0; read < reads; ++read) {
            last = monotonicNs();
        }
        quickest = std::min(quickest, last - first);
    }
    return std::max<std::uint64_t>(quickest * iterationsToAGap / reads, 1);
}

Probe::Probe(Notes notes, std::uint64_t thresholdNs)
    : shared_(mapSharedMemory()),
      child_("Cannot start the probe", SIGKILL,
             [&, tscNs = measureTscNs()] { spin(notes, thresholdNs, tscNs); }) {}

Probe::Probe(std::chrono::nanoseconds period)
    : shared_(mapSharedMemory()),
      child_("Cannot start the probe", SIGKILL, [&] { wakeEach(period); }) {}

void Probe::awaitStart() {
    prctl(PR_SET_NAME, "probe");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTSTP}) { // The parent stops it.
        (void)std::signal(signal, SIG_IGN);
    }
    dup2(goAhead_.reader.get(), STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    if (char byte = 0; TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) != 1) {
        _exit(1);
    }
    // A page fault would be a gap.
    madvise(shared_.get(), sizeof(ProbeMemory), MADV_POPULATE_WRITE);
}

/// As cyclictest does, it skips the periods that a delay has covered.
void Probe::wakeEach(std::chrono::nanoseconds period) {
    const auto periodNs = static_cast<std::uint64_t>(period.count());
    prctl(PR_SET_TIMERSLACK, 1);
    awaitStart();
    const std::uint64_t firstNs = monotonicNs();
    std::uint64_t nowNs = firstNs;
    for (std::uint64_t dueNs = nowNs + periodNs; dueNs < shared_->endNs;
         dueNs += ((nowNs - dueNs) / periodNs + 1) * periodNs) {
        const timespec due{static_cast<time_t>(dueNs / 1'000'000'000),
                           static_cast<long>(dueNs % 1'000'000'000)};
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr) == EINTR) {
        }
        nowNs = monotonicNs();
        noteGap(*shared_, {dueNs, nowNs - dueNs}, false);
        ++shared_->iterations;
    }
    shared_->intervalNs = nowNs - firstNs;
    _exit(0);
}

void Probe::spin(Notes notes, std::uint64_t thresholdNs, std::optional<double> tscNs) {
    awaitStart();
    const auto loop = [&](auto listsGaps) {
        tscNs ? spinOnTheClock(*shared_, thresholdNs, *tscNs, std::true_type{}, listsGaps)
              : spinOnTheClock(*shared_, thresholdNs, 1, std::false_type{}, listsGaps);
    };
    notes == Notes::EachGap ? loop(std::true_type{}) : loop(std::false_type{});
    _exit(0);
}

void Probe::start(std::optional<std::uint64_t> lengthNs) {
    shared_->endNs = lengthNs ? monotonicNs() + *lengthNs : UINT64_MAX;
    if (write(goAhead_.writer.get(), "!", 1) != 1) {
        throw Error::system("Cannot start the probe");
    }
}

void Probe::stop() {
    shared_->endNs = 0;
}

bool Probe::hasEnded() {
    if (int status = 0; !ended_ && waitpid(static_cast<pid_t>(pid()), &status, WNOHANG) != 0) {
        ended_ = true;
        child_.release();
        if (status != 0) {
            throw Error(ErrorKind::Failed,
                        "The probe was ended from outside, so it has no figures.");
        }
    }
    return ended_;
}

std::vector<Gap> Probe::takeGaps() {
    std::vector<Gap> gaps;
    const std::uint64_t end = shared_->listed;
    for (std::uint64_t next = shared_->taken; next < end; ++next) {
        gaps.push_back(shared_->ring.at(next % ProbeMemory::ringSize));
    }
    shared_->taken = end;
    return gaps;
}

Probe::Findings Probe::findings() const {
    Findings findings{shared_->intervalNs, shared_->iterations,
                      Histogram{.totalNs = shared_->totalNs, .maxNs = shared_->maxNs}};
    for (std::size_t index = 0; index < Histogram::bucketCount; ++index) {
        if (const std::uint64_t count = shared_->counts.at(index); count > 0) {
            findings.gaps.add({.count = count, .buckets = {{Histogram::startOf(index), count}}});
        }
    }
    findings.gaps.summarize();
    findings.unlistedGaps = findings.gaps.count - shared_->listed;
    return findings;
}

} // namespace coreshield
