// Machines that are not at hand, as their sysfs shows them.
#pragma once

#include "base/cpu_set.h"
#include "tests/support/support.h"

namespace coreshield {

class FakeMachine : public FakeRoot {
public:
    /// Cores of `threads` CPUs, numbered as x86 servers are: all first threads, then all second.
    void addServer(Cpu sockets, Cpu cachesPerSocket, Cpu coresPerCache, Cpu threads) {
        const Cpu cores = sockets * cachesPerSocket * coresPerCache;
        const auto cpusOfCores = [&](Cpu first, Cpu count) {
            CpuSet cpus;
            for (Cpu index = 0; index < count * threads; ++index) {
                cpus.insert(first + (index % count) + (index / count * cores));
            }
            return cpus;
        };
        for (Cpu core = 0; core < cores; ++core) {
            const CpuSet own = cpusOfCores(core, 1);
            addCore(own, core / (cachesPerSocket * coresPerCache), own,
                    cpusOfCores(core - (core % coresPerCache), coresPerCache));
        }
    }

    /// Six P-cores of two threads, and two clusters of four E-cores.
    void addHybrid() {
        const CpuSet all = CpuSet::fromKernel("0-19");
        for (Cpu cpu = 0; cpu < 12; cpu += 2) {
            addCore({cpu, cpu + 1}, 0, {cpu, cpu + 1}, all);
        }
        for (Cpu cpu = 12; cpu < 20; ++cpu) {
            addCore({cpu}, 0, CpuSet::fromKernel(cpu < 16 ? "12-15" : "16-19"), all);
        }
        write("sys/devices/cpu_core/cpus", "0-11\n");
        write("sys/devices/cpu_atom/cpus", "12-19\n");
    }

    void setList(const char* name, const std::string& cpus) const {
        write(Path("sys/devices/system/cpu") / name, cpus + "\n");
    }

private:
    void addCore(const CpuSet& cpus, Cpu socket, const CpuSet& level2, const CpuSet& level3) {
        for (const Cpu cpu : cpus.list()) {
            const Path folder = "sys/devices/system/cpu/cpu" + std::to_string(cpu);
            write(folder / "topology/thread_siblings_list", cpus.toString());
            write(folder / "topology/physical_package_id", std::to_string(socket));
            for (const auto& [level, size, sharers] :
                 {std::tuple("2", "2048K", level2), std::tuple("3", "32768K", level3)}) {
                const Path cache = folder / "cache" / (std::string("index") + level);
                write(cache / "level", level);
                write(cache / "size", size);
                write(cache / "shared_cpu_list", sharers.toString());
            }
        }
        all_ = all_ | cpus;
        setList("online", all_.toString());
        setList("present", all_.toString());
    }

    CpuSet all_;
};

} // namespace coreshield
