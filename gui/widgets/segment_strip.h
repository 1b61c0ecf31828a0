#pragma once

#include "model/interruptions.h"

#include <QWidget>

namespace coreshield {

/// An interruption from left to right, with each nested segment a row lower.
class SegmentStrip : public QWidget {
public:
    SegmentStrip();

    void setRecord(Interruption record);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    int rowHeight() const { return fontMetrics().height() + 5; }

    Interruption record_;
};

} // namespace coreshield
