#pragma once

#include "model/interruptions.h"
#include "model/miss.h"

#include <QWidget>

namespace coreshield {

/// An interruption from left to right, with each nested segment a row lower. Or the parts of a
/// miss, the longest first, with what a lock's holder did below the lock.
class SegmentStrip : public QWidget {
public:
    SegmentStrip();

    void setRecord(const Interruption& record);
    void setMiss(const Miss& miss);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Box {
        std::uint64_t afterNs = 0;
        std::uint64_t lengthNs = 0;
        int row = 0;
        QColor color;
        QString label;
    };

    void setBoxes(std::vector<Box> boxes, std::uint64_t lengthNs);
    int rowHeight() const { return fontMetrics().height() + 5; }

    std::vector<Box> boxes_;
    std::uint64_t lengthNs_ = 0;
};

} // namespace coreshield
