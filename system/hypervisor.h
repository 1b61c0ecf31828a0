#pragma once

#include "system/system_files.h"

#include <array>

namespace coreshield {

enum class Hypervisor { None, HyperV, Wsl2, Kvm, Vmware, Xen, Other };

constexpr auto namesOf(Hypervisor /*tag*/) {
    return std::array{"none", "hyper-v", "wsl2", "kvm", "vmware", "xen", "other"};
}

struct Platform {
    /// From files alone, so that it works on a copy. A HYP row in /proc/interrupts proves nothing.
    static Platform identify(const SystemFiles& files);

    bool isHyperV() const {
        return hypervisor == Hypervisor::HyperV || hypervisor == Hypervisor::Wsl2;
    }
    /// "Hyper-V"
    std::string name() const;

    Hypervisor hypervisor = Hypervisor::None;
    std::string evidence;
};

} // namespace coreshield
