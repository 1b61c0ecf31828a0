#include "helper/protection/systemd.h"

#include <spawn.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

namespace coreshield {
namespace {

using Property = sdbus::Struct<std::string, sdbus::Variant>;
using Properties = std::vector<Property>;

const char* const service = "org.freedesktop.systemd1";

template <class Value>
Property property(const char* name, const Value& value) {
    return sdbus::make_struct(std::string(name), sdbus::Variant(value));
}

std::vector<std::uint8_t> maskBytes(const CpuSet& set) {
    std::vector<std::uint8_t> bytes(set.words().size() * 8);
    for (const Cpu bit : set.list()) {
        bytes[bit / 8] |= static_cast<std::uint8_t>(1U << (bit % 8));
    }
    return bytes;
}

} // namespace

bool Systemd::isRunning() {
    return kernel().root == "/" && sd_booted() > 0;
}

void Systemd::stopWithoutBus(const std::string& unit) {
    std::array<std::string, 3> words{"systemctl", "stop", unit};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(),
                                         nullptr};
    pid_t child = 0;
    if (const int code =
            posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ);
        code != 0) {
        throw Error::system("Cannot run systemctl", code);
    }
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0)); // It prints its own complaints.
}

Systemd::Systemd() {
    bus_.onSignal(systemdAddress(), "JobRemoved", [this](sdbus::Message& message) {
        std::uint32_t id = 0;
        sdbus::ObjectPath job;
        std::string unit;
        std::string result;
        message >> id >> job >> unit >> result;
        jobResults_[Bus::senderOf(message) + job] = result;
    });
}

void Systemd::runJob(const sdbus::MethodCall& call, const std::string& unit) {
    auto reply = bus_.call(call);
    const auto job = Bus::senderOf(reply) + wire::take<sdbus::ObjectPath>(reply);
    const auto deadline = std::chrono::steady_clock::now() + Bus::usualTimeout;
    while (!jobResults_.contains(job) && std::chrono::steady_clock::now() < deadline) {
        bus_.pump(std::chrono::seconds(1));
    }
    const std::string result = jobResults_.try_emplace(job, "timeout").first->second;
    if (result != "done") {
        throw Error(ErrorKind::Failed,
                    "systemd's job for {0} ended as \"{1}\". See \"journalctl -u {0}\".", unit,
                    result);
    }
    waitUntilApplied();
}

/// systemd queues its cgroup work, and empties the queue before it reads the next message.
void Systemd::waitUntilApplied() {
    bus_.call(bus_.newCall({service, systemdAddress().path, "org.freedesktop.DBus.Peer"}, "Ping"));
}

void Systemd::startTransient(const std::string& unit, const auto& properties) {
    auto call =
        bus_.newCall(systemdAddress(), "StartTransientUnit", unit, std::string("fail"), properties);
    call << std::vector<sdbus::Struct<std::string, Properties>>{};
    runJob(call, unit);
}

void Systemd::startSlice(const std::string& slice, const CpuSet& memoryNodes) {
    startTransient(slice, Properties{property("Description", "Cores protected by Core Shield"),
                                     property("AllowedMemoryNodes", maskBytes(memoryNodes))});
}

void Systemd::setCpuset(const std::string& unit, const CpuSet& cpus, const CpuSet& memoryNodes) {
    const bool untilReboot = true;
    bus_.call(bus_.newCall(systemdAddress(), "SetUnitProperties", unit, untilReboot,
                           Properties{property("AllowedCPUs", maskBytes(cpus)),
                                      property("AllowedMemoryNodes", maskBytes(memoryNodes))}));
    waitUntilApplied();
}

void Systemd::startScope(const std::string& scope, const std::string& slice,
                         const std::vector<Pid>& pids) {
    Properties properties{property("Description", "Workload placed by Core Shield"),
                          property("Slice", slice), property("PIDs", pids),
                          property("TasksMax", UINT64_MAX),
                          property("CollectMode", "inactive-or-failed")};
    // Where scopes have this setting, its default ends all processes when one runs out of memory.
    const auto hasOomPolicy = attempt([this] {
        bus_.property<std::string>({service, systemdAddress().path + "/unit/init_2escope",
                                    "org.freedesktop.systemd1.Scope"},
                                   "OOMPolicy");
    });
    if (hasOomPolicy.ok()) {
        properties.push_back(property("OOMPolicy", "continue"));
    }
    startTransient(scope, properties);
}

void Systemd::stop(const std::string& unit) {
    runJob(bus_.newCall(systemdAddress(), "StopUnit", unit, std::string("replace")), unit);
}

bool Systemd::isRestartingThisProcess() {
    const auto job = bus_.property<sdbus::Struct<std::uint32_t, sdbus::ObjectPath>>(
        {service, systemdAddress().path + "/unit/self", "org.freedesktop.systemd1.Unit"}, "Job");
    return job.get<0>() != 0 &&
           bus_.property<std::string>({service, job.get<1>(), "org.freedesktop.systemd1.Job"},
                                      "JobType") == "restart";
}

} // namespace coreshield
