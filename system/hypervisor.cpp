#include "system/hypervisor.h"

#include "base/translation.h"
#include "system/proc_counters.h"

namespace coreshield {

Platform Platform::identify(const SystemFiles& files) {
    struct Sign {
        const char* file;
        const char* word;
        Hypervisor hypervisor;
    };
    constexpr const char* clocks =
        "sys/devices/system/clocksource/clocksource0/available_clocksource";
    constexpr const char* vendor = "sys/class/dmi/id/sys_vendor";
    // The surest first: firmware can be made to say anything.
    constexpr std::array signs{
        Sign{"proc/sys/kernel/osrelease", "microsoft-standard", Hypervisor::Wsl2},
        Sign{"sys/hypervisor/type", "xen", Hypervisor::Xen},
        Sign{clocks, "kvm-clock", Hypervisor::Kvm},
        Sign{clocks, "hyperv_clocksource", Hypervisor::HyperV},
        Sign{vendor, "VMware", Hypervisor::Vmware},
        Sign{"sys/class/dmi/id/product_name", "KVM", Hypervisor::Kvm}};
    for (const auto& [file, word, hypervisor] : signs) {
        if (files.value(file).find(word) != std::string::npos) {
            return {hypervisor, filled(translate("doctor", "/%1 has \"%2\"."), file, word)};
        }
    }
    if (!files.matching("sys/bus/vmbus/devices/*").empty()) { // On arm64 the clock does not tell.
        return {Hypervisor::HyperV, translate("doctor", "There are devices on the VMBus.")};
    }
    const std::string cpuInfo = files.whole("proc/cpuinfo").value_or("");
    if (cpuInfo.find(" hypervisor ") != std::string::npos ||
        cpuInfo.find(" hypervisor\n") != std::string::npos) {
        return {Hypervisor::Other,
                translate("doctor", "/proc/cpuinfo has the flag \"hypervisor\".")};
    }
    if (files.value(vendor) == "QEMU") {
        return {Hypervisor::Other, filled(translate("doctor", "/%1 has \"%2\"."), vendor, "QEMU")};
    }
    if (reportsSteal(parseCpuTicks(files.whole("proc/stat").value_or("")))) {
        return {Hypervisor::Other, translate("doctor", "/proc/stat has steal time.")};
    }
    return {};
}

std::string Platform::name() const {
    constexpr std::array names{"", "Hyper-V", "WSL2", "KVM", "VMware", "Xen"};
    return hypervisor == Hypervisor::Other
               ? translate("doctor", "a hypervisor that does not give its name")
               : names.at(static_cast<std::size_t>(hypervisor));
}

} // namespace coreshield
