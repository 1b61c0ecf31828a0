#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "system/reservation.h"
#include "tools/doctor/activity.h"
#include "tools/doctor/boot_parameters.h"
#include "tools/doctor/diagnosis.h"

#include <fstream>
#include <thread>

namespace coreshield::doctor {
namespace {

/// None of them makes the kernel interrupt a CPU, as cpuinfo_cur_freq or a temperature would.
constexpr auto filesByFolder = std::to_array<std::pair<const char*, const char*>>({
    {"proc/irq", "default_smp_affinity"},
    {"proc/irq/*", "effective_affinity_list smp_affinity_list"},
    {"proc/sys/kernel", "osrelease ftrace_enabled sched_rt_runtime_us sched_rt_period_us"},
    {"sys/bus/vmbus/devices/*", "class_id channel_vp_mapping"},
    {"sys/class/dmi/id", "sys_vendor product_name"},
    {"sys/class/power_supply/*", "type scope status"},
    {"sys/devices/cpu_*", "cpus"},
    {"sys/devices/system/clocksource/clocksource0", "current_clocksource available_clocksource"},
    {"sys/devices/system/cpu",
     "possible present online isolated nohz_full intel_pstate/no_turbo cpufreq/boost"},
    {"sys/devices/system/cpu/cpu*",
     "cpu_capacity cpufreq/scaling_governor power/pm_qos_resume_latency_us "
     "topology/thread_siblings_list topology/physical_package_id"},
    {"sys/devices/system/cpu/cpu*/cpufreq",
     "boost cpuinfo_max_freq scaling_max_freq scaling_cur_freq"},
    {"sys/devices/system/cpu/cpu*/cpuidle/state*", "name latency disable"},
    {"sys/devices/system/cpu/cpu*/thermal_throttle", "core_throttle_count package_throttle_count"},
    {"sys/fs/cgroup", "cgroup.controllers cpuset.cpus.effective cpuset/cpuset.cpus"},
    {"sys/hypervisor", "type"},
    {"sys/kernel/irq/*", "actions"},
    {"sys/kernel/mm", "ksm/run transparent_hugepage/enabled"},
    {"sys/kernel/security", "lockdown"},
});

/// The rest can name disks, hosts and keys.
std::string isolationWordsOf(std::string_view commandLine) {
    std::string kept;
    for (const BootWord& word : splitCommandLine(commandLine)) {
        if (contains(split("isolcpus nohz_full rcu_nocbs irqaffinity __"), word.name)) {
            kept += word.text + " ";
        }
    }
    return kept + "\n";
}

void copyInto(const SystemFiles& files, const Path& folder) {
    const auto store = [&](const Path& file, const std::optional<std::string>& content) {
        if (!content) {
            return;
        }
        create_directories((folder / file).parent_path());
        if (!(std::ofstream(folder / file) << *content << std::flush)) {
            throw cannotWrite(folder / file);
        }
    };
    for (const Path place : {Activity::earlierFolder, ""}) {
        for (const char* file : Activity::counterFiles) {
            store(place / file, files.whole(files.isLive() ? file : place / file));
        }
        if (files.isLive() && !place.empty()) {
            std::this_thread::sleep_for(Activity::span);
        }
    }
    for (const auto& [pattern, names] : filesByFolder) {
        for (const Path& found : files.matching(pattern)) {
            for (const std::string_view name : split(names)) {
                store(found / name, files.whole(found / name));
            }
        }
    }
    for (const auto& [name, file] : files.tellingProcesses()) {
        store(file, name + "\n");
    }
    store(SystemFiles::protectedFile, files.isLive() ? protectedCpus().toString() + "\n"
                                                     : files.whole(SystemFiles::protectedFile));
    if (const auto commandLine = files.whole("proc/cmdline")) {
        store("proc/cmdline", isolationWordsOf(*commandLine));
    }
    // Only the first CPU's: a serial number comes last.
    if (const auto cpuInfo = files.whole("proc/cpuinfo")) {
        store("proc/cpuinfo", cpuInfo->substr(0, cpuInfo->find("\n\n")) + "\n");
    }
    if (files.has("sys/kernel/btf/vmlinux")) { // Only that it is there.
        store("sys/kernel/btf/vmlinux", "");
    }
}

} // namespace

void capture(const Path& root, const Path& folder) {
    const SystemFiles files(root);
    std::error_code failure;
    const bool isNew = create_directory(folder, failure);
    if (failure || !listFolder(folder).empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    filled(translate("doctor", "Cannot capture into %1: %2. Name a new folder."),
                           printable(folder.native()),
                           failure ? failure.message() : translate("doctor", "it is not empty")));
    }
    try {
        copyInto(files, folder);
    } catch (const std::exception&) { // Half a copy would give half a diagnosis.
        for (const std::string& name : listFolder(folder)) {
            remove_all(folder / name, failure);
        }
        if (isNew) {
            remove(folder, failure);
        }
        throw;
    }
}

} // namespace coreshield::doctor
