// What the kernel's audit rules cost a system call.
#pragma once

#include "model/audit_rules.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace coreshield::doctor {

/// What a rule matches. The costliest first.
enum class AuditMatch { Frequent, Starts, Rare, Watch, Exemption, NewTasks, Nothing };

constexpr auto namesOf(AuditMatch /*tag*/) {
    return std::array{"frequent-calls", "starts",     "rare-calls", "watch",
                      "exemption",      "never-task", "no-calls"};
}

struct RankedRule {
    static void fields(auto& self, auto&& visit) {
        visit("matches", self.match);
        AuditRule::fields(self.rule, visit);
    }

    AuditMatch match = AuditMatch::Nothing;
    AuditRule rule;
};

struct AuditCost {
    static void fields(auto& self, auto&& visit) {
        visit("enabled", self.isEnabled);
        visit("locked", self.isLocked);
        visit("rules", self.rules);
        visit("getppid_ns", self.getppidNs);
        visit("ioctl_ns", self.ioctlNs);
    }

    /// Ranks the rules, and times 120 of each call in this process: any of them may leave a record.
    static AuditCost of(const AuditRules& loaded);

    bool isEnabled = false;
    bool isLocked = false; // Until the next boot.
    std::vector<RankedRule> rules;
    std::uint64_t getppidNs = 0;
    std::optional<std::uint64_t> ioctlNs; // Only if a rule records it.
};

} // namespace coreshield::doctor
