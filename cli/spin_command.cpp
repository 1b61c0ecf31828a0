#include "base/clock.h"
#include "cli/commands.h"
#include "cli/placement.h"
#include "system/kernel.h"
#include "system/machine.h"
#include "tools/lab/spin.h"
#include "tools/lessons/load.h"

#include <sys/prctl.h>

namespace coreshield {

int spinCommand(const Options& options) {
    if (options.lesson) {
        lessons::becomeLoad(*options.lesson,
                            parseOneCpu(options.cpus.value_or(""), "A lesson uses").list().front());
    }
    prctl(PR_SET_NAME, "spinner");
    if (options.cpus) {
        const CpuSet cpus = Machine::read().parseCpus(*options.cpus);
        if (!kernel().setAffinity(0, cpus)) {
            throw Error(ErrorKind::Failed,
                        "This program may not run on {0}. If that is protected, use: "
                        "core-shieldctl run --cpus {1} -- core-shieldctl spin",
                        cpus.label(), cpus.toString());
        }
    }
    const std::uint64_t startNs = monotonicNs();
    while (!options.seconds || secondsOf(monotonicNs() - startNs) < *options.seconds) {
        for (int round = 0; round < 64; ++round) { // The clock is read only between these.
            spinBriefly();
        }
    }
    return exitDone;
}

} // namespace coreshield
