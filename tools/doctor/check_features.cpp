#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"

namespace coreshield::doctor {
namespace {

void addMissingParts(Findings& findings, const SystemFiles& files) {
    const std::string release = files.value("proc/sys/kernel/osrelease");
    const auto version = versionOf(files);
    const std::string lockdown = files.value("sys/kernel/security/lockdown");
    const std::string kernel = filled(translate("doctor", "The kernel is %1."), release);
    if (version.first == 0) {
        return;
    }
    if (version < std::pair(6U, 1U)) {
        findings.push_back({"kernel-version", Severity::High,
                            translate("doctor", "This kernel is older than Core Shield needs."),
                            kernel,
                            translate("doctor", "Measuring and protection may both be refused."),
                            translate("doctor", "Use Linux 6.1 or later.")});
    } else if (version < std::pair(6U, 4U)) {
        findings.push_back({"ipi-senders", Severity::Info,
                            translate("doctor", "This kernel does not tell who sent an IPI."),
                            kernel, translate("doctor", "A trace names the kind of IPI only."),
                            translate("doctor", "Use Linux 6.4 or later.")});
    }
    if (!files.has("sys/kernel/btf/vmlinux")) {
        findings.push_back(
            {"btf", Severity::High, translate("doctor", "This kernel has no BTF type information."),
             translate("doctor", "There is no /sys/kernel/btf/vmlinux."),
             translate("doctor",
                       "Core Shield can count, but cannot time, trace or name intruders."),
             translate(
                 "doctor",
                 "Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as the distributions' are.")});
    } else if (const std::string ftrace = files.value("proc/sys/kernel/ftrace_enabled");
               ftrace != "1") {
        findings.push_back(
            {"fentry", Severity::Medium,
             translate("doctor", "eBPF cannot hook kernel functions here."),
             ftrace.empty() ? translate("doctor", "There is no kernel.ftrace_enabled.")
                            : translate("doctor", "kernel.ftrace_enabled is 0."),
             translate("doctor",
                       "Intruders are not listed, and a hypervisor's interrupts are not timed."),
             ftrace.empty()
                 ? translate("doctor", "Use a kernel built with CONFIG_FUNCTION_TRACER=y.")
                 : "sudo sysctl kernel.ftrace_enabled=1"});
    }
    if (!lockdown.empty() && !hasWord(lockdown, "[none]")) {
        const bool isStrict = hasWord(lockdown, "[confidentiality]");
        findings.push_back(
            {"lockdown", isStrict ? Severity::High : Severity::Info,
             translate("doctor", "The kernel is locked down, as under Secure Boot."),
             filled(translate("doctor", "Lockdown: %1."), lockdown),
             isStrict ? translate("doctor", "eBPF may not read kernel memory, so Core Shield "
                                            "cannot time, trace or name intruders.")
                      : translate("doctor", "Only the option --redirect is lost."),
             isStrict ? translate("doctor", "Boot with lockdown=integrity.") : ""});
    }
}

Finding onTrial(const FeatureTrial& trial) {
    if (trial.unavailable.empty()) {
        return {
            "features", Severity::Info,
            translate("doctor", "The eBPF programs that measure, trace and guard all work here."),
            translate("doctor", "The helper has loaded and attached them.")};
    }
    Finding finding{"features", Severity::Low,
                    translate("doctor", "This kernel refuses some of Core Shield's eBPF programs."),
                    "", translate("doctor", "Core Shield works without them, as far as it can.")};
    for (const Note& note : trial.unavailable) {
        finding.evidence += (finding.evidence.empty() ? "" : " ") + note.summary;
        finding.fix += (finding.fix.empty() || note.fix.empty() ? "" : " ") + note.fix;
        if (note.id != feature::interruptSource) {
            finding.severity = std::min(
                finding.severity, note.id == feature::monitor ? Severity::High : Severity::Medium);
        }
    }
    return finding;
}

} // namespace

Findings checkFeatures(const SystemFiles& files, const std::optional<FeatureTrial>& trial) {
    Findings findings;
    addMissingParts(findings, files);
    if (trial) {
        findings.push_back(onTrial(*trial));
    } else if (findings.empty() && versionOf(files).first != 0) {
        findings.push_back(
            {"features", Severity::Info,
             translate("doctor", "Whether the eBPF programs load here was not tried."),
             filled(translate("doctor",
                              "The kernel is %1, with BTF and ftrace, and shows no lockdown."),
                    files.value("proc/sys/kernel/osrelease")),
             translate("doctor", "Such a kernel can still refuse them. Only the helper can try."),
             translate("doctor", "Run the doctor on that machine with the helper installed, at its "
                                 "desktop or as root.")});
    }
    return findings;
}

} // namespace coreshield::doctor
