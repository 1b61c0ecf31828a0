// What in a machine's set-up works against a quiet core. It only reads, and needs no privilege.
#pragma once

#include "base/cpu_set.h"
#include "model/platform_facts.h"
#include "system/hypervisor.h"
#include "tools/doctor/audit.h"
#include "tools/doctor/finding.h"

namespace coreshield::doctor {

struct Diagnosis {
    enum class Choice { Named, Protected, Recommended };

    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("chosen_as", self.choice);
        visit("hypervisor", self.hypervisor);
        visit("boot_parameters", self.bootParameters);
        visit("findings", self.findings);
        visit("missing", self.missing);
        visit("audit", self.audit);
    }

    /// Without `cpuList` it is about what is protected, or else the core that it recommends. On
    /// this machine, whose `root` is "/", it takes a second. Only the helper can give the rest.
    static Diagnosis of(const Path& root, const std::optional<std::string>& cpuList,
                        const std::optional<AuditRules>& audit = {},
                        const std::optional<FeatureTrial>& trial = {});

    /// They are best asked for afterwards, when the helper has counted for that second.
    void addSmis(const SmiCount& smis);

    /// Where the boot parameters go on this machine.
    std::string bootAdvice() const;

    CpuSet cpus;
    Choice choice = Choice::Named;
    Hypervisor hypervisor = Hypervisor::None;
    std::string bootParameters;
    Findings findings;                // The worst first.
    std::vector<std::string> missing; // Files that a check needed.
    std::optional<AuditCost> audit;
};

constexpr auto namesOf(Diagnosis::Choice /*tag*/) {
    return std::array{"named", "protected", "recommended"};
}

/// Copies what a diagnosis reads into `folder`, which must be new or empty. It leaves out the other
/// boot parameters, and the names of programs.
void capture(const Path& root, const Path& folder);

} // namespace coreshield::doctor
