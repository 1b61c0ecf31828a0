#include "model/workload_name.h"

#include "base/text.h"
#include "base/translation.h"
#include "model/status.h"

namespace coreshield {

WorkloadName WorkloadName::of(ThreadId task) {
    return task.tid != 0 ? WorkloadName{Kind::Thread, std::to_string(task.tid)}
                         : WorkloadName{Kind::Process, std::to_string(task.pid)};
}

std::optional<Pid> WorkloadName::number() const {
    return toNumber<Pid>(name);
}

std::string WorkloadName::label() const {
    constexpr std::size_t shortId = 12; // As podman and docker print it.
    const std::string text = printable(name, 100);
    switch (kind) {
    case Kind::Process:
        return filled(translate("tasks", "process %1"), text);
    case Kind::Thread:
        return filled(translate("tasks", "thread %1"), text);
    case Kind::Unit:
        return filled(translate("tasks", "the unit %1"), text);
    case Kind::Container:
        return filled(translate("tasks", "the container %1"), printable(name.substr(0, shortId)));
    default:
        return filled(translate("tasks", "the VM %1"), text);
    }
}

std::string WorkloadStatus::label() const {
    if (kind != WorkloadName::Kind::Process && kind != WorkloadName::Kind::Thread) {
        return subject().label();
    }
    return filled(kind == WorkloadName::Kind::Process ? translate("tasks", "%1 (PID %2)")
                                                      : translate("tasks", "%1 (thread %2)"),
                  program, name);
}

} // namespace coreshield
