#include "helper/monitoring/smi_counter.h"

#include "base/error.h"
#include "base/text.h"
#include "system/machine.h"

#include <array>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield {
namespace {

FileDescriptor openSmiEvent(Cpu cpu) {
    constexpr std::uint64_t smiEvent = 4; // PERF_MSR_SMI
    const Path source = kernel().root / "sys/bus/event_source/devices/msr";
    const auto type = toNumber<std::uint32_t>(readValue(source / "type"));
    if (!type || !exists(source / "events/smi")) {
        return {};
    }
    perf_event_attr event{.type = *type,
                          .size = sizeof(event),
                          .config = smiEvent,
                          .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
    return FileDescriptor(
        static_cast<int>(syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

} // namespace

SmiCounter::SmiCounter() : cpu_(Machine::read().bootCpu()), event_(openSmiEvent(cpu_)) {}

SmiCount SmiCounter::read() const {
    if (!event_) {
        throw Error(ErrorKind::Unsupported,
                    "This machine does not count SMIs. Only Intel's CPUs do, and seldom in a VM.");
    }
    const CpuSet home = kernel().affinityOf(0).value_or(CpuSet{});
    if (!home.contains(cpu_) || !kernel().setAffinity(0, {cpu_})) {
        throw Error(
            ErrorKind::Conflict,
            "SMIs are counted on CPU {}, which is protected or watched. Choose another core.",
            cpu_);
    }
    std::array<std::uint64_t, 2> values{};
    const auto bytes = ::read(event_.get(), values.data(), sizeof(values));
    const int code = errno;
    kernel().setAffinity(0, home);
    if (bytes != sizeof(values)) {
        throw Error::system("Cannot read the count of SMIs", code);
    }
    return {values[0], values[1]};
}

} // namespace coreshield
