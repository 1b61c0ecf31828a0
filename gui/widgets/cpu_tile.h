#pragma once

#include "model/status.h"
#include "system/noise.h"

#include <QAbstractButton>
#include <deque>

namespace coreshield {

/// One CPU on the map. The larger it is, the more it says; the tooltip always says all.
class CpuTile : public QAbstractButton {
    Q_OBJECT

public:
    struct Facts {
        State state = State::Unprotected;
        bool online = true;
        bool recommended = false;
        bool isolated = false;
        std::deque<Noise> noise;
        double loudest = 0; // All sparklines share this scale.
    };

    CpuTile(Cpu cpu, QWidget* parent);

    Cpu cpu() const { return cpu_; }
    void setFacts(Facts facts);

    /// One hue, on a logarithmic scale from 10 to 100,000 events a second.
    static QColor heat(const QPalette& palette, double eventsPerSecond);

protected:
    void paintEvent(QPaintEvent* event) override;
    void nextCheckState() override {} // The session decides.

private:
    QString stateText() const;
    void paintFrame(QPainter& painter) const;
    void paintStateSymbol(QPainter& painter, QPoint corner, int side) const;
    void paintNoise(QPainter& painter, const QRect& inner, bool roomy) const;
    void paintSparkline(QPainter& painter, const QRectF& area) const;

    Cpu cpu_;
    Facts facts_;
};

} // namespace coreshield
