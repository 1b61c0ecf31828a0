#include "tools/probe/probe.h"

#include "tools/probe/probe_loop.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace coreshield {

std::optional<double> measureTscNs() {
    if (readValue("/sys/devices/system/clocksource/clocksource0/current_clocksource") != "tsc") {
        return std::nullopt;
    }
    struct Moment {
        std::uint64_t ns = 0;
        std::uint64_t ticks = 0;
        std::uint64_t doubt = UINT64_MAX;
    };
    const auto readBoth = [] { // The best of several, as an interrupt can come between the two.
        Moment best;
        for (int tries = 0; tries < 16; ++tries) {
            const std::uint64_t before = readTicks(true);
            const std::uint64_t ns = monotonicNs();
            const std::uint64_t doubt = readTicks(true) - before;
            best = doubt < best.doubt ? Moment{ns, before, doubt} : best;
        }
        return best;
    };
    const Moment first = readBoth();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const Moment last = readBoth();
    return static_cast<double>(last.ns - first.ns) / static_cast<double>(last.ticks - first.ticks);
}

std::uint64_t Probe::finestThresholdNs() {
    constexpr std::uint64_t reads = 16;
    constexpr std::uint64_t iterationsToAGap =
        8; // Noting a gap must not make the next iteration one.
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

Probe::Probe(Notes notes, std::uint64_t thresholdNs) {
    void* memory = mmap(nullptr, sizeof(ProbeMemory), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw Error::system("Cannot get memory for the probe");
    }
    shared_ = new (memory) ProbeMemory{};
    const auto tscNs = measureTscNs();
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ < 0) {
        const int code = errno;
        munmap(shared_, sizeof(ProbeMemory));
        throw Error::system("Cannot start the probe", code);
    }
    if (pid_ > 0) {
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "probe");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTSTP}) { // The parent stops it.
        (void)std::signal(signal, SIG_IGN);
    }
    dup2(goAhead_.reader.get(), STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    if (char byte = 0;
        getppid() != parent || TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) != 1) {
        _exit(1);
    }
    madvise(shared_, sizeof(ProbeMemory), MADV_POPULATE_WRITE); // A page fault would be a gap.
    const auto spin = [&](auto listsGaps) {
        tscNs ? spinOnTheClock(*shared_, thresholdNs, *tscNs, std::true_type{}, listsGaps)
              : spinOnTheClock(*shared_, thresholdNs, 1, std::false_type{}, listsGaps);
    };
    notes == Notes::EachGap ? spin(std::true_type{}) : spin(std::false_type{});
    _exit(0);
}

Probe::~Probe() {
    if (!ended_) {
        kill(pid_, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
    }
    munmap(shared_, sizeof(ProbeMemory));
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
    if (int status = 0; !ended_ && waitpid(pid_, &status, WNOHANG) != 0) {
        ended_ = true;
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
