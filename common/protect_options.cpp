#include "common/protect_options.h"

#include "common/fields.h"
#include "common/kernel/cgroups.h"
#include "common/text.h"
#include "common/translation.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace coreshield {
namespace {

std::optional<std::string> whyNoRedirect(const Path& root) {
    const std::string modes = readValue(root / "sys/kernel/security/lockdown");
    if (!modes.empty() && modes.find("[none]") == std::string::npos) {
        return translate(
            "options",
            "kernel lockdown, which Secure Boot turns on, forbids eBPF to write a program's "
            "memory");
    }
    return std::nullopt;
}

} // namespace

bool has(const ProtectOptions& options, ProtectOption option) {
    return std::ranges::count(options, option) > 0;
}

std::vector<std::string> optionNames(const ProtectOptions& options) {
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const ProtectOption option : options) {
        names.emplace_back(nameOf(option));
    }
    return names;
}

ProtectOptions parseOptions(const std::vector<std::string>& names) {
    std::set<ProtectOption> options;
    for (const std::string& name : names) {
        std::string word = lowerCase(trimmed(name));
        std::ranges::replace(word, '_', '-');
        const auto option = enumNamed<ProtectOption>(word);
        if (!option) {
            throw Error(ErrorKind::InvalidArgument,
                        fmt::format("There is no option \"{}\". Choose from {}.",
                                    printable(name, 40),
                                    fmt::join(namesOf(ProtectOption{}), ", ")));
        }
        options.insert(*option);
    }
    return {options.begin(), options.end()};
}

std::optional<std::string> whyNot(ProtectOption option, const CpuSet& cpus, const Path& root) {
    if (option == ProtectOption::Redirect) {
        return whyNoRedirect(root);
    }
    if (option == ProtectOption::Pinned && usesCgroupV1()) {
        return translate("options", "cgroup v1 balances load across the whole machine");
    }
    for (const Cpu cpu : cpus.list()) {
        const Path folder = root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
        if (option == ProtectOption::Performance &&
            readValue(folder / "cpufreq/scaling_available_governors").find("performance") ==
                std::string::npos) {
            return filled(translate("options", "CPU %1 has no such governor, as is usual in a VM"),
                          cpu);
        }
        if (option == ProtectOption::ShallowIdle &&
            readValue(folder / "power/pm_qos_resume_latency_us").empty()) {
            return translate("options", "this kernel has no limit of wake-up latency per CPU");
        }
    }
    return std::nullopt;
}

void requireOptions(const ProtectOptions& options, const CpuSet& cpus) {
    for (const ProtectOption option : options) {
        if (const auto why = whyNot(option, cpus)) {
            throw Error(
                ErrorKind::Unsupported,
                filled(translate("options",
                                 "The option \"%1\" cannot be had, because %2. Leave it out."),
                       nameOf(option), *why));
        }
    }
}

} // namespace coreshield
