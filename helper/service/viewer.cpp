#include "helper/service/viewer.h"

namespace coreshield {
namespace {

constexpr const char* hiddenName = "(hidden)";

} // namespace

void Viewer::requireVisible(Pid pid) const {
    if (const auto owner = TaskOwner::read(pid); owner && !sees(owner->uid)) {
        throw noSuchProcess(pid);
    }
}

Sample Viewer::redact(Sample sample) const {
    for (CpuSample& cpu : sample.cpus) {
        for (TaskUsage& task : cpu.tasks) {
            if (!sees(task.uid)) {
                task = task.anonymous();
            }
        }
    }
    return sample;
}

Status Viewer::redact(Status status) const {
    for (ProtectionStatus& protection : status.protections) {
        std::erase_if(protection.admitted, [this](const auto& each) { return !sees(each.uid); });
    }
    return status;
}

IntruderReport Viewer::redact(IntruderReport report) const {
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
