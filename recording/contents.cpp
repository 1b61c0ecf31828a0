#include "recording/contents.h"

#include "base/translation.h"

#include <fmt/ranges.h>

namespace coreshield::recording {

std::string MachineDescription::text() const {
    std::vector<std::string> parts{host.empty() ? ""
                                                : filled(translate("recordings", "host %1"), host),
                                   product,
                                   isVirtual ? translate("recordings", "virtual machine") : "",
                                   processor,
                                   filled(translate("recordings", "%1 online"), online.label()),
                                   system,
                                   filled(translate("recordings", "Linux %1"), kernel),
                                   isolated.empty() ? "" : "isolcpus=" + isolated.toString(),
                                   tickless.empty() ? "" : "nohz_full=" + tickless.toString()};
    std::erase(parts, "");
    return fmt::to_string(fmt::join(parts, " · "));
}

void dropAdvice(Sample& sample) {
    for (CpuSample& cpu : sample.cpus) {
        if (cpu.interruptions) {
            for (CauseTally& tally : cpu.interruptions->causes) {
                tally.advice.clear();
                tally.remedy.reset();
            }
        }
    }
}

void Summary::shorten() {
    constexpr std::size_t tasksKept = 128;
    constexpr std::size_t recordsPerCpu = 4;
    constexpr std::size_t missesKept = 64;
    total.tidy(tasksKept);
    dropAdvice(total);
    for (CpuSample& cpu : total.cpus) {
        if (cpu.interruptions) {
            cpu.interruptions->keepLongest(recordsPerCpu);
        }
    }
    if (total.deadlines) {
        total.deadlines->tidy(missesKept);
    }
}

} // namespace coreshield::recording
