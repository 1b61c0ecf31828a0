#pragma once

#include "gui/models/totals.h"

#include <QCoreApplication>

namespace coreshield {

/// What a workload lost, in a sentence. Each sample must have a workload that ran.
struct Answer {
    Q_DECLARE_TR_FUNCTIONS(Answer)

public:
    /// `when` is a phrase, such as "in the last 10 s".
    static QString on(const Totals::Sum& sum, const CpuSet& cpus, const QString& when);
    static QString beforeAndAfter(const CpuSample& before, const CpuSample& after,
                                  const CpuSet& cpus);
    /// The same with its figures, as one HTML page.
    static std::string proof(const CpuSample& before, const CpuSample& after, const CpuSet& cpus);

private:
    static QString nameIn(const CpuSample& sample);
    /// ", mostly to cc1plus"
    static QString culpritIn(const CpuSample& sample);
};

} // namespace coreshield
