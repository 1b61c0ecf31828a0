#pragma once

#include "gui/models/timeline.h"

#include <QPen>
#include <QWidget>

namespace coreshield {

/// Lines, bars or dots, mostly over time, and what is drawn around them.
struct Plot {
    struct Line {
        QPen pen;
        QList<QPointF> points;
        bool filled = false;
    };
    struct Bar {
        Span span;
        double value = 0;
        QColor color;
    };
    /// One part of a stack. Without a kind it is the workload's own time, and pale.
    struct Layer {
        Span span;
        double low = 0;
        double high = 0;
        std::optional<CauseKind> kind;
    };
    struct Dot {
        enum class Shape { Disc, Ring, Triangle, Cross };

        QPointF at;
        QColor color;
        Shape shape = Shape::Disc;
        QString label; // Shown where there is room.
    };
    struct Tick {
        double value = 0;
        QString label;
    };

    /// Sets the top, and the ticks, to round figures that hold `highest`.
    void fit(double highest);
    bool isEmpty() const {
        return lines.isEmpty() && bars.isEmpty() && layers.isEmpty() && dots.isEmpty();
    }

    Span span;
    double top = 1;
    bool logarithmic = false; // With 0 one decade below 1.
    QList<Line> lines;
    QList<Bar> bars;
    QList<Layer> layers;
    QList<Dot> dots;
    QList<Tick> across;
    QList<Tick> up;
    std::vector<Mark> marks;
    std::optional<Span> band;
    std::optional<double> cursor;
    QString placeholder;         // Shown if it is empty.
    std::optional<QPointF> ring; // Around a point that the user has chosen.
};

/// The only user of Qt Charts. Views of one width have the same time axis.
class PlotView : public QWidget {
    Q_OBJECT

public:
    enum Trim { Bare = 0, MarkStrip = 1, TimeLabels = 2, WideLabels = 4 };

    explicit PlotView(int trim);

    void setPlot(const Plot& plot);
    const Plot& plot() const;
    /// Where the lines are drawn.
    QRectF area() const;
    /// The height that is not the area's.
    int trimHeight() const;

Q_SIGNALS:
    void hovered(std::optional<double> time);
    void clicked(double time);
    /// In place of clicked(), on the sign of an intruder.
    void intruderClicked(const coreshield::Mark& mark);
    /// While the button is down.
    void dragged(const coreshield::Span& span);
    void scrolled(int steps, double time);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    class Canvas;

    double timeAt(double x) const;

    Canvas* canvas_;
    double pressedX_ = 0;
    double pressedTime_ = 0;
    bool dragging_ = false;
    int wheelRest_ = 0;
};

} // namespace coreshield
