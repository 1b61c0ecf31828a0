#pragma once

#include "dbus/bus.h"
#include "system/process.h"

namespace coreshield {

/// A short-lived, blocking connection to the service manager. When a call returns, its effect is in
/// the cgroup tree.
class Systemd {
public:
    static bool isRunning();

    /// For when there may be no bus: systemctl has a socket of its own.
    static void stopWithoutBus(const std::string& unit);

    Systemd();

    void startSlice(const std::string& slice, const CpuSet& memoryNodes);
    void setCpuset(const std::string& unit, const CpuSet& cpus, const CpuSet& memoryNodes);
    void startScope(const std::string& scope, const std::string& slice,
                    const std::vector<Pid>& pids);
    void stop(const std::string& unit);

    /// Whether the unit of this process is stopping in order to start again.
    bool isRestartingThisProcess();

private:
    void startTransient(const std::string& unit, const auto& properties);
    void runJob(const sdbus::MethodCall& call, const std::string& unit);
    void waitUntilApplied();

    std::map<std::string, std::string> jobResults_;
    Bus bus_;
};

} // namespace coreshield
