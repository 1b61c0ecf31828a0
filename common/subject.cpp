#include "common/subject.h"

#include "common/status.h"
#include "common/text.h"
#include "common/translation.h"

namespace coreshield {

Subject Subject::of(ThreadId task) {
    return task.tid != 0 ? Subject{Kind::Thread, std::to_string(task.tid)}
                         : Subject{Kind::Process, std::to_string(task.pid)};
}

std::optional<Pid> Subject::number() const {
    return toNumber<Pid>(name);
}

std::string Subject::label() const {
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
    if (kind != Subject::Kind::Process && kind != Subject::Kind::Thread) {
        return subject().label();
    }
    return filled(kind == Subject::Kind::Process ? translate("tasks", "%1 (PID %2)")
                                                 : translate("tasks", "%1 (thread %2)"),
                  program, name);
}

} // namespace coreshield
