#pragma once

#include "client/preview.h"
#include "gui/models/totals.h"

#include <QCoreApplication>
#include <QSet>

namespace coreshield {

/// What a protection from this window changed, and how things stood before it.
struct ProtectionSummary {
    Q_DECLARE_TR_FUNCTIONS(ProtectionSummary)

public:
    /// Those parts of `plan` that the kernel shows to be in effect, a sentence each.
    static QStringList readBack(const Preview& plan);
    /// A machine can have hundreds of IRQs. Those that make the same move go together.
    static std::vector<Note> plannedChanges(const Preview& plan);

    CpuSet cpus;
    CpuSet watched; // The CPUs that `before` is about.
    Totals::Sum before;
    CpuSample baseline; // What the workload lost before, wherever it ran.
    QStringList changes;
    std::optional<QSet<QString>> workloads; // Those that it began with.
};

} // namespace coreshield
