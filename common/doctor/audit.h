// The kernel's audit rules, and what they cost a system call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace coreshield::doctor {

struct AuditRule {
    static void fields(auto& self, auto&& visit) {
        visit("text", self.text);
        visit("exact", self.isExact);
        visit("list", self.list);
        visit("records", self.records);
        visit("arch", self.arch);
        visit("calls", self.calls);
        visit("path", self.path);
        visit("narrowed", self.isNarrowed);
    }

    std::string text;               // What follows "auditctl -a", quoted for a shell.
    bool isExact = true;            // auditctl would take `text` for this rule.
    std::string list;               // "exit", "task" and so on.
    bool records = true;            // "always", and not "never".
    std::string arch;               // "b64", "b32", or empty for both.
    std::vector<std::string> calls; // Or the one word "all".
    std::string path;               // The file or folder that it watches.
    bool isNarrowed = false;        // By a user, a program, a result or the like.
};

/// What the helper reads.
struct AuditRules {
    static void fields(auto& self, auto&& visit) {
        visit("enabled", self.isEnabled);
        visit("rules", self.rules);
    }

    bool isEnabled = false;
    std::vector<AuditRule> rules; // In the kernel's order, in which the first match counts.
};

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
        visit("rules", self.rules);
        visit("getppid_ns", self.getppidNs);
        visit("ioctl_ns", self.ioctlNs);
    }

    /// Ranks the rules, and times 120 of each call in this process: any of them may leave a record.
    static AuditCost of(const AuditRules& loaded);

    bool isEnabled = false;
    std::vector<RankedRule> rules;
    std::uint64_t getppidNs = 0;
    std::optional<std::uint64_t> ioctlNs; // Only if a rule records it.
};

} // namespace coreshield::doctor
