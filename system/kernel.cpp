#include "system/kernel.h"

#include "base/text.h"

#include <array>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield {
namespace {

Kernel*& kernelInUse() {
    static Kernel real;
    static Kernel* inUse = &real;
    return inUse;
}

} // namespace

void Kernel::write(const Path& file, std::string_view value) {
    const FileDescriptor control(open(file.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOFOLLOW));
    if (!control || TEMP_FAILURE_RETRY(::write(control.get(), value.data(), value.size())) < 0) {
        const int code = errno;
        throw Error::system(
            fmt::format("Cannot write \"{}\" to {}", trimmed(value), printable(file.native())),
            code);
    }
}

bool Kernel::makeCgroup(const Path& folder) {
    return mkdir(folder.c_str(), 0755) == 0 || errno == EEXIST;
}

bool Kernel::removeCgroup(const Path& folder) {
    return rmdir(folder.c_str()) == 0 || errno == ENOENT;
}

// The system calls are used directly because cpu_set_t stops at 1,024 CPUs.

std::optional<CpuSet> Kernel::affinityOf(Pid tid) const {
    std::array<std::uint64_t, CpuSet::capacity / 64> words{};
    if (syscall(SYS_sched_getaffinity, tid, sizeof(words), words.data()) < 0) {
        return std::nullopt;
    }
    return CpuSet::fromWords(words);
}

bool Kernel::setAffinity(Pid tid, const CpuSet& cpus) {
    const auto& words = cpus.words();
    return syscall(SYS_sched_setaffinity, tid, words.size() * sizeof(words[0]), words.data()) == 0;
}

std::optional<Scheduling> Kernel::schedulingOf(Pid tid) const {
    Scheduling scheduling;
    if (syscall(SYS_sched_getattr, tid, &scheduling, sizeof(scheduling), 0) != 0) {
        return std::nullopt;
    }
    // From Linux 6.12 this shows a fair task's time slice, which would be fixed if it were set.
    scheduling.runtimeNs = scheduling.policy == Scheduling::deadline ? scheduling.runtimeNs : 0;
    return scheduling;
}

bool Kernel::setScheduling(Pid tid, const Scheduling& scheduling) {
    return syscall(SYS_sched_setattr, tid, &scheduling, 0) == 0;
}

Kernel& kernel() {
    return *kernelInUse();
}

void replaceKernel(Kernel& simulation) {
    kernelInUse() = &simulation;
}

Path procFile(Pid id, std::string_view name) {
    return fmt::format("{}/{}/{}", (kernel().root / "proc").native(), id, name);
}

} // namespace coreshield
