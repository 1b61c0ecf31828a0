#include "helper/monitoring/redactor.h"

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
            if (segment.actor && !sees(segment.actor->uid.value_or(0))) {
                segment.actor = Actor{.cpu = segment.actor->cpu, .name = hiddenName};
            }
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
