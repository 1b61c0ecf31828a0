#include "helper/monitoring/redactor.h"

#include "base/text.h"

#include <sys/stat.h>

namespace coreshield {
namespace {

constexpr const char* hiddenName = "(hidden)";

} // namespace

void Redactor::requireVisible(Pid pid) const {
    if (const auto owner = TaskOwner::read(pid); owner && !sees(owner->uid)) {
        throw noSuchProcess(pid);
    }
}

Sample Redactor::redact(Sample sample) const {
    for (CpuSample& cpu : sample.cpus) {
        for (TaskUsage& task : cpu.tasks) {
            if (!sees(task.uid)) {
                task = task.anonymous();
            }
        }
        for (VcpuUsage& vcpu : cpu.vcpus) {
            if (!sees(vcpu.uid)) {
                vcpu = vcpu.anonymous();
            }
        }
        if (cpu.interruptions) {
            hide(*cpu.interruptions);
        }
    }
    if (sample.deadlines) {
        hide(*sample.deadlines);
    }
    if (sample.starts) {
        std::erase_if(sample.starts->programs,
                      [this](const auto& each) { return !sees(each.actor.uid.value_or(0)); });
        for (ProgramStart& start : sample.starts->programs) {
            if (start.parentUid && !sees(*start.parentUid)) {
                start.parentName = hiddenName;
                start.parentUid.reset();
            }
        }
    }
    return sample;
}

void Redactor::hide(Interruptions& interruptions) const {
    const auto hideCause = [this](Cause& cause) {
        if (cause.uid && !sees(*cause.uid)) {
            cause = {.kind = cause.kind, .name = hiddenName};
        }
    };
    for (CauseTally& tally : interruptions.causes) {
        hideCause(tally.cause);
    }
    for (Interruption& record : interruptions.records) {
        for (Segment& segment : record.timeline) {
            hideCause(segment.cause);
            if (segment.actor) {
                hide(*segment.actor);
            }
        }
    }
}

bool Redactor::hide(Actor& actor) const {
    if (sees(actor.uid.value_or(0))) {
        return false;
    }
    actor = {.cpu = actor.cpu, .name = hiddenName};
    return true;
}

void Redactor::hide(Delay& part) const {
    if (part.actor && hide(*part.actor)) {
        part.name = hiddenName;
    }
}

/// As the kernel decides it for /proc/PID/maps. It gives root the files of a process that must not
/// be dumped.
bool Redactor::mayInspect(const Actor& thread) const {
    struct stat memory{};
    return uid_ == 0 ||
           (thread.uid == uid_ && stat(procFile(thread.pid, "mem").c_str(), &memory) == 0 &&
            memory.st_uid == uid_ &&
            trimmed(lineAfter(readValue(procFile(thread.pid, "status")), "CapPrm:")) ==
                "0000000000000000");
}

void Redactor::hide(Deadlines& deadlines) const {
    for (Miss& miss : deadlines.misses) {
        std::erase_if(miss.stacks, [this](const Stack& each) { return !mayInspect(each.thread); });
        hide(miss.thread);
        for (MissPart& part : miss.parts) {
            hide(part);
            std::ranges::for_each(part.holderDelays, [this](Delay& each) { hide(each); });
        }
    }
    for (MissTally& tally : deadlines.causes) {
        hide(tally.part);
    }
    for (LoopTally& loop : deadlines.loops) {
        if (hide(loop.thread)) {
            loop.mark.clear();
        }
    }
}

Status Redactor::redact(Status status) const {
    for (ProtectionStatus& protection : status.protections) {
        std::erase_if(protection.admitted, [this](const auto& each) { return !sees(each.uid); });
        std::erase_if(protection.workloads, [this](const auto& each) { return !sees(each.uid); });
    }
    return status;
}

IntruderReport Redactor::redact(IntruderReport report) const {
    for (Intruder& row : report.intruders) {
        if (!owns(row.uid)) {
            row.executable.clear();
        }
        if (!sees(row.uid)) {
            row.pid = row.targetPid = row.targetTid = row.uid = 0;
            row.name = row.targetName = hiddenName;
            row.unit.clear();
        }
    }
    return report;
}

} // namespace coreshield
