#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"

#include <algorithm>

namespace coreshield::doctor {
namespace {

/// `removal` says how to take out the first of the rules.
std::optional<Finding> onRules(AuditMatch match, const std::string& evidence,
                               const std::string& removal) {
    const std::string keepOnlyNeeded = filled(
        translate("doctor", "Keep only what a policy requires, or someone reads. %1"), removal);
    switch (match) {
    case AuditMatch::Frequent:
        return Finding{
            "audit-frequent-calls",
            Severity::High,
            translate("doctor", "An audit rule records system calls that come by the thousand."),
            evidence,
            translate("doctor", "Each call that matches waits for its record, and kauditd and "
                                "auditd then work on it. A vCPU makes an ioctl for each return to "
                                "user space, so even an idle VM can keep cores busy."),
            filled(translate("doctor", "Unless a policy requires it, narrow it, as with -F "
                                       "exe!=PROGRAM, or remove it. %1"),
                   removal)};
    case AuditMatch::Starts:
        return Finding{
            "audit-starts",
            Severity::Medium,
            translate("doctor", "An audit rule records each program that starts."),
            evidence,
            translate(
                "doctor",
                "Few calls match, but while it is loaded every system call takes a little longer."),
            filled(
                translate("doctor",
                          "To see what starts, \"core-shieldctl monitor --starts\" costs other "
                          "calls nothing. It is no audit trail: keep the rule if you need one. %1"),
                removal)};
    case AuditMatch::Rare:
        return Finding{
            "audit-rare-calls",
            Severity::Low,
            translate("doctor", "An audit rule records some system calls."),
            evidence,
            translate(
                "doctor",
                "Those that match wait for their records, and every other takes a little longer."),
            keepOnlyNeeded};
    case AuditMatch::Watch:
        return Finding{"audit-watch",
                       Severity::Low,
                       translate("doctor", "An audit rule watches a file or a folder."),
                       evidence,
                       translate("doctor",
                                 "Only calls on it are recorded, but while it is loaded every "
                                 "system call takes a little longer."),
                       keepOnlyNeeded};
    case AuditMatch::NewTasks:
        return Finding{"audit-never-task", Severity::Info,
                       translate("doctor", "An audit rule spares new processes."), evidence,
                       translate("doctor",
                                 "A process that it matches, and that started after it was loaded, "
                                 "pays for no other rule. Older ones still do.")};
    default:
        return std::nullopt;
    }
}

std::string removalOf(const AuditRule& rule, bool isLocked) {
    if (isLocked) {
        return translate("doctor",
                         "The rules are locked (-e 2), so edit /etc/audit/rules.d and reboot.");
    }
    std::string command = "augenrules --load";
    if (rule.isExact && rule.text.size() > 2) {
        command =
            (rule.text.starts_with("-w") ? "auditctl -W" : "auditctl -d") + rule.text.substr(2);
    }
    return filled(
        translate("doctor",
                  "To remove the first, take it out of /etc/audit/rules.d, and run: sudo %1"),
        command);
}

Finding onCallCost(const AuditCost& audit, bool sparesAll) {
    Finding finding{
        "audit", Severity::Info, translate("doctor", "No audit rule looks at system calls."),
        filled(translate("doctor", "Rules loaded: %1. In a new process, getppid takes %2."),
               audit.rules.size(), formatDuration(audit.getppidNs)),
        translate("doctor", "System calls pay for no record.")};
    if (audit.ioctlNs) {
        finding.evidence +=
            " " + filled(translate("doctor", "An ioctl that does nothing takes %1."),
                         formatDuration(*audit.ioctlNs));
    }
    const bool slowsCalls =
        !audit.rules.empty() && audit.rules.front().match < AuditMatch::NewTasks;
    if (!audit.isEnabled) {
        finding.summary = translate("doctor", "Auditing is off.");
    } else if (slowsCalls && sparesAll) {
        finding.summary =
            filled(translate("doctor", "Without the audit rules, a system call takes %1."),
                   formatDuration(audit.getppidNs));
        finding.effect = translate(
            "doctor",
            "\"never,task\" spares this process, so what older ones pay could not be measured.");
    } else if (slowsCalls) {
        finding.summary =
            filled(translate("doctor", "With the audit rules, a system call takes %1."),
                   formatDuration(audit.getppidNs));
        if (audit.ioctlNs) {
            finding.summary = filled(
                translate("doctor", "With the audit rules, an ioctl takes %1, and getppid %2."),
                formatDuration(*audit.ioctlNs), formatDuration(audit.getppidNs));
        }
        finding.effect = translate(
            "doctor",
            "A rule for another user or program does not match this one's calls. That includes the "
            "call itself. To see the rules' share, examine again without them.");
    }
    return finding;
}

} // namespace

Findings checkAudit(const CheckContext& context, const std::optional<AuditCost>& audit) {
    if (!audit) {
        if (!context.processes.contains("auditd")) {
            return {};
        }
        return {{"audit-unread", Severity::Low,
                 translate("doctor", "Audit rules may slow every system call."),
                 translate(
                     "doctor",
                     "auditd runs. Its rules have not been read, as that takes an administrator."),
                 translate("doctor", "Any rule on system calls or files adds a little to every "
                                     "call, and much to those that match."),
                 translate("doctor", "Read them: core-shieldctl doctor --audit")}};
    }

    const bool sparesAll = std::ranges::any_of(audit->rules, [](const RankedRule& each) {
        return each.match == AuditMatch::NewTasks && !each.rule.isNarrowed;
    });
    Findings findings{onCallCost(*audit, sparesAll)};
    for (auto first = audit->rules.begin(); audit->isEnabled && first != audit->rules.end();) {
        const RankedRule& worst = *first;
        std::vector<std::string> texts;
        for (; first != audit->rules.end() && first->match == worst.match; ++first) {
            texts.push_back("\"" + first->rule.text + "\"");
        }
        std::string evidence = filled(translate("doctor", "Rules of this kind: %1. %2."),
                                      texts.size(), namesText(texts));
        if (sparesAll && worst.match != AuditMatch::NewTasks) {
            evidence +=
                " " + translate("doctor",
                                "Only processes that are older than the \"never,task\" rule pay.");
        }
        if (auto finding = onRules(worst.match, evidence, removalOf(worst.rule, audit->isLocked))) {
            findings.push_back(*finding);
        }
    }
    return findings;
}

} // namespace coreshield::doctor
