#include "helper/protection/slices.h"

#include "helper/protection/child_cgroups.h"
#include "helper/protection/systemd.h"
#include "system/reservation.h"

#include <fmt/format.h>
#include <sys/statvfs.h>

namespace coreshield {
namespace {

/// With several hierarchies, systemd leaves cpusets alone.
bool systemdOwnsCpusets() {
    return Systemd::isRunning() && usesOneHierarchy();
}

/// Naming every memory node changes nothing, but it turns the controller on.
CpuSet allMemoryNodes() {
    const auto nodes = CpuSet::fromKernel(readValue("/sys/devices/system/node/has_memory"));
    return nodes.empty() ? CpuSet{0} : nodes;
}

class SystemdSlices final : public Slices {
public:
    void make(const std::string& slice, bool needsCpuset) override {
        if (cgroupId(slice) == 0) {
            Systemd().startSlice(slice.substr(1), needsCpuset ? allMemoryNodes() : CpuSet{});
        } else if (needsCpuset && Partition::read(slice).type.empty()) {
            keepCpus(slice, {});
        }
    }

    void keepCpus(const std::string& slice, const CpuSet& cpus) override {
        Systemd().setCpuset(slice.substr(1), cpus, allMemoryNodes());
    }

    void shelter(Pid pid, Uid uid) override {
        Systemd().startScope(fmt::format("workload-{}.scope", pid),
                             fmt::format("user-{}.slice", uid), {pid});
    }

private:
    void stop(const std::string& slice) override { Systemd().stop(slice.substr(1)); }
};

class PlainSlices final : public Slices {
public:
    void make(const std::string& slice, bool /*needsCpuset*/) override {
        if (!kernel().makeCgroup(cgroupFolder(slice))) {
            throw Error::system("Cannot make a cgroup");
        }
    }

    void keepCpus(const std::string& /*slice*/, const CpuSet& /*cpus*/) override {}

    void shelter(Pid pid, Uid /*uid*/) override { moveProcess(pid, "/"); }

private:
    void stop(const std::string& slice) override {
        if (systemdOwnsCpusets()) { // In a recovery.
            Systemd::stopWithoutBus(slice.substr(1));
        }
    }
};

} // namespace

std::optional<Note> whyNoCpusets() {
    const auto because = [](const char* cause, const char* fix) {
        return Note{feature::protection,
                    fmt::format("Cores cannot be protected, because {}.", cause), fix};
    };
    if (!usesCgroupV1() && !listsCpuset("/", "cgroup.controllers")) {
        return because(
            "the cpuset controller is not available in /sys/fs/cgroup",
            "Use a kernel with CONFIG_CPUSETS, and run the helper outside any container.");
    }
    if (struct statvfs mount{};
        statvfs(cgroupFolder("/").c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0) {
        return because("/sys/fs/cgroup is read-only for the helper",
                       "Run it outside any container, and without ProtectControlGroups=.");
    }
    return std::nullopt;
}

std::unique_ptr<Slices> Slices::forThisMachine() {
    if (systemdOwnsCpusets()) {
        return std::make_unique<SystemdSlices>();
    }
    return std::make_unique<PlainSlices>();
}

std::unique_ptr<Slices> Slices::forRecovery() {
    return std::make_unique<PlainSlices>();
}

std::string Slices::nameFor(const CpuSet& cpus) {
    const std::string stem = fmt::format("{}{}", Reservation::slicePrefix, cpus.list().at(0));
    std::string slice = stem + ".slice";
    for (unsigned number = 2; cgroupId(slice) != 0; ++number) {
        slice = fmt::format("{}_{}.slice", stem, number);
    }
    return slice;
}

void Slices::remove(const std::string& slice) {
    Reservation{.slice = slice}.write();
    if (cgroupId(slice) != 0 && threadsIn(slice).empty()) {
        stop(slice);
        retryWhileBusy([&] { removeCgroup(slice); });
    }
}

} // namespace coreshield
