#include "common/recording/contents.h"

#include "common/kernel/topology.h"
#include "common/text.h"
#include "common/translation.h"

#include <fmt/format.h>
#include <fstream>
#include <sys/utsname.h>

namespace coreshield::recording {
namespace {

/// From the first line that has `key` before `separator`.
std::string valueIn(std::string_view text, std::string_view key, char separator) {
    for (const std::string_view line : split(text, "\n")) {
        if (const auto [name, value] = cut(line, separator); value && trimmed(name) == key) {
            return std::string(trimmed(*value));
        }
    }
    return {};
}

/// Up to the first blank line, as the whole file is long on a large machine.
std::string firstCpuInfo(const Path& file) {
    std::ifstream stream(file);
    std::string text;
    for (std::string line; std::getline(stream, line) && !line.empty();) {
        text += line + '\n';
    }
    return text;
}

} // namespace

MachineDescription MachineDescription::read(const Path& root) {
    const Topology topology = Topology::read(root);
    const std::string cpuInfo = firstCpuInfo(root / "proc/cpuinfo");
    const std::string flags = valueIn(cpuInfo, "flags", ':');
    std::string system = valueIn(readValue(root / "etc/os-release"), "PRETTY_NAME", '=');
    std::erase(system, '"');
    const Path firmware = root / "sys/class/dmi/id";
    utsname names{};
    uname(&names);
    return {.host = printable(readValue(root / "proc/sys/kernel/hostname")),
            .system = printable(system),
            .kernel = printable(readValue(root / "proc/sys/kernel/osrelease")),
            .architecture = names.machine,
            .processor = printable(valueIn(cpuInfo, "model name", ':')),
            .product = printable(trimmed(readValue(firmware / "sys_vendor") + ' ' +
                                         readValue(firmware / "product_name"))),
            .isVirtual = std::ranges::count(split(flags), "hypervisor") > 0,
            .cores = static_cast<std::uint32_t>(topology.cores.size()),
            .online = topology.machine.online,
            .isolated = topology.machine.isolated,
            .tickless = topology.machine.tickless};
}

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

} // namespace coreshield::recording
