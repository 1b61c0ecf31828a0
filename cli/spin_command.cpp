#include "cli/commands.h"
#include "common/affinity.h"
#include "common/machine.h"

#include <chrono>
#include <fmt/core.h>
#include <sys/prctl.h>

namespace coreshield {
namespace {

/// About a millisecond without reading the clock, which on some machines takes a system call.
void spinBriefly() {
    for (unsigned round = 0; round < 64; ++round) {
        for (unsigned turn = 0; turn < 50'000; ++turn) {
            asm volatile(""); // Keeps the loop.
        }
#ifdef __x86_64__
        __builtin_ia32_pause(); // An emulator runs the guest's other CPUs at this hint.
#endif
    }
}

} // namespace

int spinCommand(const Options& options) {
    prctl(PR_SET_NAME, "spinner");
    if (options.cpus) {
        const CpuSet cpus = Machine::read().parseCpus(*options.cpus);
        if (!setAffinity(0, cpus)) {
            throw Error(ErrorKind::Failed,
                        fmt::format("This program may not run on {0}. If that is protected, use: "
                                    "core-shieldctl run --cpus {1} -- core-shieldctl spin",
                                    cpus.label(), cpus.toString()));
        }
    }
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    while (!options.seconds || elapsed() < *options.seconds) {
        spinBriefly();
    }
    return exitDone;
}

} // namespace coreshield
