#pragma once

#include "model/sample.h"

#include <QWidget>

namespace coreshield {

/// All of the CPUs' time as one stacked bar, with its legend beneath.
class TimeBar : public QWidget {
    Q_OBJECT

public:
    using QWidget::QWidget;

    /// `placeholder` is shown if `total` has no times.
    void setTotal(const CpuSample& total, const QString& placeholder);
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return sizeHint(); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Part {
        QString name;
        QColor color;
        double share = 0;
    };

    QList<Part> parts_;
    QString placeholder_;
};

} // namespace coreshield
