#pragma once

#include "common/status.h"

#include <QWidget>

class QLabel;
class QPushButton;

namespace coreshield {

/// The selected CPUs, their state as the kernel has it, and the one button that changes it.
class ProtectionBar : public QWidget {
    Q_OBJECT

public:
    struct Situation {
        CpuSet selection;
        CpuSet wholeCores; // With its SMT siblings.
        Status status;
        QString workload; // The picked process, if any.
        QString obstacle; // Why nothing can be protected, if so.
        bool busy = false;
    };

    explicit ProtectionBar(QWidget* parent = nullptr);

    void setSituation(const Situation& situation);

Q_SIGNALS:
    void protectClicked();
    void previewClicked();
    /// With every protection that the selection touches, whole.
    void releaseClicked(const coreshield::CpuSet& cpus);

private:
    static QString explain(const Situation& situation, const CpuSet& held);

    QLabel* title_;
    QLabel* state_;
    QLabel* explanation_;
    QPushButton* preview_;
    QPushButton* button_;
    CpuSet held_;
};

} // namespace coreshield
