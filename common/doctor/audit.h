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
        visit("watch", self.isWatch);
        visit("narrowed", self.isNarrowed);
    }

    std::string text;               // As "auditctl" takes it, quoted for a shell.
    bool isExact = true;            // auditctl would take `text` for this rule.
    std::string list;               // "exit", "task" and so on.
    bool records = true;            // "always", and not "never".
    std::string arch;               // "b64", "b32", or empty for both.
    std::vector<std::string> calls; // Or the one word "all".
    bool isWatch = false;           // It matches by a file, a folder or a kind of access.
    bool isNarrowed = false;        // By a user, a program, a result or the like.
};

/// What the helper reads.
struct AuditRules {
    static void fields(auto& self, auto&& visit) {
        visit("enabled", self.isEnabled);
        visit("locked", self.isLocked);
        visit("rules", self.rules);
    }

    bool isEnabled = false;
    bool isLocked = false;        // Until the next boot.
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
