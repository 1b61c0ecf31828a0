// The kernel's audit rules.
#pragma once

#include <string>
#include <vector>

namespace coreshield {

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

} // namespace coreshield
