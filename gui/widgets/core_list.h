#pragma once

#include "common/machine.h"
#include "common/status.h"
#include "gui/widgets/card.h"

class QTreeWidget;

namespace coreshield {

/// Picks the CPUs that the page is about. At least one is always picked.
class CoreList : public Card {
    Q_OBJECT

public:
    CoreList(const Machine& machine, CpuSet selection, QWidget* parent = nullptr);

    const CpuSet& selection() const { return selection_; }
    void setStatus(const Status& status);

Q_SIGNALS:
    void selectionChanged();

private:
    void showSelection();
    void readSelection();

    QTreeWidget* tree_;
    CpuSet isolated_;
    CpuSet selection_;
};

} // namespace coreshield
