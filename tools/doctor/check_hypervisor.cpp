#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"

#include <fmt/format.h>

namespace coreshield::doctor {
namespace {

/// By the first part of the class ID.
std::string vmbusDevice(const std::string& classId) {
    const std::map<std::string, std::string, std::less<>> kinds{
        {"f8615163", translate("doctor", "network")},
        {"ba6163d9", translate("doctor", "SCSI disks")},
        {"32412632", translate("doctor", "IDE disks")},
        {"44c4f61d", translate("doctor", "PCI pass-through")},
        {"da0a7802", translate("doctor", "video")},
        {"f912ad6d", translate("doctor", "keyboard")},
        {"cfa8b69e", translate("doctor", "mouse")},
        {"57164f39", translate("doctor", "heartbeat")},
        {"9527e630", translate("doctor", "time sync")},
        {"525074dc", translate("doctor", "dynamic memory")}};
    const auto words = split(classId, "{}-");
    const auto found = words.empty() ? kinds.end() : kinds.find(words[0]);
    return found != kinds.end() ? found->second : classId;
}

/// Returns whether any is bound to the CPUs.
bool addChannels(Findings& findings, const CheckContext& context) {
    const CpuSet others = context.machine().housekeeping(context.cpus | context.protectedCpus);
    std::vector<std::string> names;
    std::string command;
    for (const Path& device : context.files.matching("sys/bus/vmbus/devices/*")) {
        const std::string mapping = context.files.whole(device / "channel_vp_mapping").value_or("");
        for (const std::string_view line : split(mapping)) {
            const auto [channel, target] = cut(line, ':');
            if (const auto cpu = toNumber<Cpu>(target.value_or(""));
                cpu && isDecimal(channel) && context.cpus.contains(*cpu)) {
                names.push_back(filled(translate("doctor", "channel %1 (%2) on CPU %3"), channel,
                                       vmbusDevice(context.files.value(device / "class_id")),
                                       *cpu));
                // The name goes into a command, and a copy can come from anyone.
                if (command.empty() && !others.empty() &&
                    device.filename().native().find_first_not_of("0123456789abcdef-") ==
                        std::string::npos) {
                    command = fmt::format("echo {} | sudo tee /{}/channels/{}/cpu",
                                          others.list().front(), device.native(), channel);
                }
            }
        }
    }
    if (!names.empty()) {
        findings.push_back(
            {"vmbus", Severity::High,
             filled(translate("doctor", "%1: Hyper-V's devices interrupt there."),
                    context.cpus.label()),
             filled(translate("doctor", "VMBus: %1."), namesText(names)),
             translate("doctor", "Their interrupts count as HYP. They are not in /proc/irq, so "
                                 "protection does not move them."),
             command.empty()
                 ? translate("doctor", "Write another CPU to each one's file, "
                                       "/sys/bus/vmbus/devices/*/channels/NUMBER/cpu.")
                 : filled(translate("doctor", "Move each as this does the first: %1"), command)});
    }
    return !names.empty();
}

/// The guest's tick is the user's to stop, and a channel the user's to move. What is left is the
/// floor.
Finding floorOf(const CheckContext& context, bool hasChannels) {
    constexpr double restingTicks = 5; // A second, on a CPU whose tick has stopped.
    const bool isXen = context.platform.hypervisor == Hypervisor::Xen;
    const bool isTickless = context.machine().tickless.includes(context.cpus);
    std::vector<std::string> floor;
    std::vector<std::string> fixable;
    double perSecond = 0;
    for (const Activity::Source& source : context.activity.interruptsOn(context.cpus)) {
        const bool isTick = source.name == "HVS" || (isXen && source.isTick());
        const std::string rate = filled(translate("doctor", "%1, %2 a second"),
                                        isDecimal(source.name) ? source.description : source.name,
                                        formatRate(source.perSecond));
        if (isTick && !isTickless) {
            fixable.push_back(
                filled(translate("doctor", "%1, which is the tick that nohz_full stops"), rate));
        } else if (isTick &&
                   source.perSecond > restingTicks * static_cast<double>(context.cpus.size())) {
            fixable.push_back(
                filled(translate("doctor", "%1, as the tick has not stopped or the workload sets "
                                           "timers; a trace tells which"),
                       rate));
        } else if (source.name == "HYP" && hasChannels) {
            fixable.push_back(
                filled(translate("doctor", "%1, from VMBus channels that can move"), rate));
        } else if (isTick || source.name == "HRE" ||
                   (source.name == "HYP" && !isXen)) { // Xen's HYP carries the other rows.
            floor.push_back(rate);
            perSecond += source.perSecond;
        }
    }
    std::string evidence =
        filled(translate("doctor", "The floor, %1: %2."), context.activity.when(),
               floor.empty() ? translate("doctor", "no interrupts") : namesText(floor));
    if (!fixable.empty()) {
        evidence += " " + filled(translate("doctor", "Yours to fix: %1."), namesText(fixable));
    }
    return {"hypervisor-floor", Severity::Info,
            filled(translate("doctor", "%1: the hypervisor's floor is %2 interrupts a second."),
                   context.cpus.label(), formatRate(perSecond)),
            evidence,
            translate("doctor", "No setting in the guest removes these. What the host does unseen "
                                "comes on top: \"core-shieldctl probe\" shows it as unexplained.")};
}

Finding onSteal(const CheckContext& context) {
    constexpr double noticeable = 0.025; // In one second, two steps can be rounding.
    const auto share = context.activity.stealOn(context.cpus);
    if (!share) {
        return {"steal", Severity::Info,
                translate("doctor", "Steal time is not reported, or there has been none."),
                translate("doctor", "In /proc/stat, no CPU has had any since boot."),
                translate("doctor", "Time that the host takes may look like the workload's own. "
                                    "\"core-shieldctl probe\" finds it.")};
    }
    const bool matters = *share >= noticeable;
    return {"steal",
            matters ? Severity::High : Severity::Info,
            filled(translate("doctor", "%1: the host took %2 of the time."), context.cpus.label(),
                   formatShare(*share)),
            filled(translate("doctor", "Steal time in /proc/stat, %1, in steps of 10 ms."),
                   context.activity.when()),
            translate("doctor", "The virtual CPU wanted to run, and the host ran something else."),
            matters
                ? translate(
                      "doctor",
                      "On the host, give the virtual CPU a core of its own, or load the host less.")
                : ""};
}

} // namespace

Findings checkHypervisor(const CheckContext& context) {
    const Platform& platform = context.platform;
    if (platform.hypervisor == Hypervisor::None) {
        return {};
    }
    Findings findings{
        {"hypervisor", Severity::Medium,
         filled(translate("doctor", "This is a virtual machine, under %1."), platform.name()),
         platform.evidence,
         translate("doctor", "Protection holds the virtual CPU only. The host can still stop it, "
                             "or share its core."),
         platform.isHyperV()
             ? translate("doctor", "Leave Windows cores to spare. On Windows Server, CPU groups "
                                   "can give the VM its own.")
             : translate("doctor",
                         "On the host, pin the virtual CPU to a core that nothing else uses.")}};
    const bool hasChannels = addChannels(findings, context);
    if (context.activity.isKnown()) {
        findings.push_back(floorOf(context, hasChannels));
        findings.push_back(onSteal(context));
    }
    return findings;
}

} // namespace coreshield::doctor
