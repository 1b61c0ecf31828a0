#include "gui/session/state_text.h"

#include "gui/style/format.h"

namespace coreshield {

StateText::StateText(const Session& session) : state(tr("Not protected")) {
    const CpuSet held = session.held();
    if (session.status().stateOf(session.selection()) == State::Protected) {
        level = State::Protected;
        state = tr("Protected");
    } else if (!held.empty()) {
        level = State::Partial;
        state = tr("Partly protected");
    }
    action = held.empty() ? tr("&Protect %1").arg(cpusText(session.target()))
                          : tr("&Release %1").arg(cpusText(held));
    if (!held.empty() && !session.status().isLasting(session.selection())) {
        otherAction = held.includes(session.selection())
                          ? tr("&Keep protected")
                          : tr("&Grow to %1").arg(cpusText(held | session.target()));
    } else if (session.heldCores() != held) {
        otherAction = tr("Release on&ly %1").arg(cpusText(session.heldCores()));
        otherShrinks = true;
    }
    switch (session.activity()) {
    case Session::Activity::Change:
        explanation = tr("Working. You may be asked for a password.");
        break;
    case Session::Activity::Lab:
        explanation = tr("The lab is running, and protects and releases the core by itself.");
        break;
    case Session::Activity::Lesson:
        explanation = tr("A lesson is running. It protects nothing.");
        break;
    case Session::Activity::Benchmark:
        explanation = tr("A benchmark is running.");
        break;
    case Session::Activity::None:
        explanation = held.empty() ? explainOpen(session) : explainHeld(session);
        canAct = !held.empty() || session.obstacle().isEmpty();
    }
}

QString StateText::explainOpen(const Session& session) {
    if (const CpuSet away = session.selection() - session.machine().online; !away.empty()) {
        return tr("Offline: %1. Nothing runs there.").arg(cpusText(away));
    }
    if (const auto& why = session.whyNoEbpf(); why && why->kind() == ErrorKind::NoHelper) {
        return tr("Any program can run here. Protect needs the Core Shield helper.");
    }
    if (!session.obstacle().isEmpty()) {
        return tr("Any program can run here. Protect is not available. %1").arg(session.obstacle());
    }
    const QString effect =
        session.workload() == 0
            ? tr("Any program can run here. Protect moves them all off, and keeps them off.")
            : tr("Any program can run here. Protect keeps %1, and moves the others off.")
                  .arg(session.workloadName());
    const CpuSet siblings = session.target() - session.selection();
    return siblings.empty() ? effect
                            : tr("%1 It includes %2, of the same physical core.")
                                  .arg(effect, cpusText(siblings));
}

QString StateText::explainHeld(const Session& session) {
    const CpuSet held = session.held();
    QStringList admitted;
    for (const ProtectionStatus& protection : session.status().protections) {
        if (!held.includes(protection.cpus)) {
            continue;
        }
        if (!protection.problem.empty()) {
            return qt(protection.problem);
        }
        for (const AdmittedProcess& process : protection.admitted) {
            admitted << qt(process.name);
        }
    }
    if (!held.includes(session.selection())) {
        return tr("Not protected: %1.").arg(cpusText(session.selection() - held));
    }
    if (!admitted.isEmpty() && !session.status().isLasting(held)) {
        return tr("Reserved for %1, only until that ends.").arg(listText(admitted, 3));
    }
    return admitted.isEmpty() ? tr("Other programs are kept off. Put yours here under Workloads.")
                              : tr("Reserved for %1. Other programs, and all interrupts that can "
                                   "move, are kept off.")
                                    .arg(listText(admitted, 3));
}

} // namespace coreshield
