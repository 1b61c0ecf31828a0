#include "tests/benchmarks/rig/rig.h"
#include "tests/support/made_up_recording.h"

namespace coreshield::rig {

int makeRecording(const Arguments& arguments) {
    const std::uint64_t seconds = std::stoull(arguments.at(1));
    MadeUpRecording made{.seconds = seconds,
                         .cpus = CpuSet::parse(arguments.at(2), CpuSet::capacity - 1),
                         .spikeSample = seconds * 5,
                         .name = "made-up"};
    made.write(arguments[0], false);
    return 0;
}

} // namespace coreshield::rig
