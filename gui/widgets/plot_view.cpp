#include "gui/widgets/plot_view.h"

#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"

#include <QApplication>
#include <QChartView>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QMouseEvent>
#include <QValueAxis>
#include <cmath>
#include <map>
#include <ranges>

namespace coreshield {

void Plot::fit(double highest) {
    up = {{0, QStringLiteral("0")}};
    if (logarithmic) {
        const int decades = static_cast<int>(std::ceil(std::log10(std::max(highest, 100.0))));
        top = std::pow(10, decades);
        for (int decade = decades; decade >= 0; decade -= decades > 3 ? 2 : 1) {
            up.append({std::pow(10, decade), shortCountText(std::pow(10, decade))});
        }
        return;
    }
    // 20, 40, 60, 100, 200 and so on: their halves are round too.
    constexpr std::array steps{2, 4, 6, 10};
    top = 0;
    for (std::size_t step = 0; top < std::max(highest, 1.0); ++step) {
        const std::size_t decade = 1 + (step / steps.size());
        top = steps.at(step % steps.size()) * std::pow(10, decade);
    }
    up << Tick{top / 2, shortCountText(top / 2)} << Tick{top, shortCountText(top)};
}

/// Qt Charts draws the lines. Its own axes would give each chart another width, so they are hidden.
class PlotView::Canvas : public QChartView {
public:
    explicit Canvas(int trim) : trim_(trim) {
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
        chart()->addAxis(x_, Qt::AlignBottom);
        chart()->addAxis(y_, Qt::AlignLeft);
        x_->hide();
        y_->hide();
        y_->setRange(-0.01, 1.01); // A line along an edge keeps its width.
        setFrameShape(QFrame::NoFrame);
        setBackgroundRole(QPalette::Base);
        setFocusPolicy(Qt::NoFocus);
        setAttribute(Qt::WA_TransparentForMouseEvents);
        setRenderHint(QPainter::Antialiasing);
        setViewportUpdateMode(FullViewportUpdate);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    }

    const Plot& plot() const { return plot_; }

    QMarginsF margins() const {
        if (!margins_) { // Each bar asks, and measuring a text is slow.
            const double line = fontMetrics().height();
            margins_ = {
                fontMetrics().horizontalAdvance((trim_ & WideLabels) != 0 ? "100 ms" : "100%") +
                    8.0,
                (trim_ & MarkStrip) != 0 ? line + 6 : line / 2, 2,
                (trim_ & TimeLabels) != 0 ? line + 4 : line / 2};
        }
        return *margins_;
    }

    QRectF area() const { return QRectF(rect()) - margins(); }

    void setPlot(const Plot& plot) {
        plot_ = plot;
        chart()->setPlotArea(area());
        std::size_t used = 0;
        for (const Plot::Line& line : plot.lines) {
            if (line.filled) {
                continue;
            }
            QList<QPointF> points;
            for (const QPointF& point : line.points) {
                const double height = heightOf(point.y());
                if (const auto last = points.size() - 1;
                    last > 0 && points[last].y() == height && points[last - 1].y() == height) {
                    points.removeLast(); // A level part is one segment.
                }
                points.append({(point.x() - plot.span.from) / plot.span.length(), height});
            }
            QLineSeries& series = seriesAt(used++);
            series.setPen(line.pen);
            series.replace(points);
        }
        for (; used < series_.size(); ++used) {
            series_[used]->clear();
        }
        viewport()->update();
    }

protected:
    void changeEvent(QEvent* event) override {
        margins_.reset();
        QChartView::changeEvent(event);
    }

    void resizeEvent(QResizeEvent* event) override {
        QChartView::resizeEvent(event);
        chart()->setPlotArea(area());
    }

    void drawBackground(QPainter* painter, const QRectF& exposed) override {
        painter->fillRect(exposed, palette().base());
        painter->setFont(font());
        painter->setPen(theme::secondaryText(palette()));
        const QRectF inner = area();
        if (plot_.isEmpty()) {
            painter->drawText(inner, Qt::AlignCenter | Qt::TextWordWrap, plot_.placeholder);
        }
        const double line = fontMetrics().height();
        for (const auto& [value, label] : plot_.isEmpty() ? QList<Plot::Tick>() : plot_.up) {
            const double y = std::floor(yOf(value));
            painter->fillRect(QRectF(inner.left(), y, inner.width(), 1),
                              theme::hairline(palette()));
            painter->drawText(QRectF(0, y - line, inner.left() - 6, 2 * line),
                              Qt::AlignRight | Qt::AlignVCenter, label);
        }
        QRectF written;
        for (const auto& [time, label] : plot_.across) {
            const double stub = (trim_ & TimeLabels) != 0 ? 4 : 0;
            const double top = plot_.isEmpty() ? inner.bottom() - stub : inner.top();
            painter->fillRect(QRectF(std::floor(xOf(time)), top, 1, inner.bottom() - top),
                              theme::hairline(palette()));
            if (const QRectF box = labelBox(label, xOf(time), inner.bottom() + 4, 0.5);
                (trim_ & TimeLabels) != 0 && !box.intersects(written)) {
                painter->drawText(box, Qt::AlignCenter, label);
                written = box;
            }
        }
        drawShades(*painter);
        drawLayers(*painter);
    }

    void drawForeground(QPainter* painter, const QRectF& /*exposed*/) override {
        if (plot_.isEmpty()) {
            return;
        }
        const QRectF inner = area();
        painter->setFont(font());
        if (plot_.band) {
            QColor color = palette().color(QPalette::Highlight);
            color.setAlphaF(0.2F);
            painter->fillRect(QRectF(QPointF(xOf(plot_.band->from), inner.top()),
                                     QPointF(xOf(plot_.band->to), inner.bottom())) &
                                  inner,
                              color);
        }
        drawBars(*painter);
        drawDots(*painter);
        drawIntruders(*painter);
        drawChanges(*painter);
        if (plot_.cursor) {
            painter->fillRect(
                QRectF(std::floor(xOf(*plot_.cursor)), inner.top(), 1, inner.height()),
                palette().text());
        }
    }

private:
    double heightOf(double value) const {
        const auto decades = [](double figure) { return std::log10(std::max(figure, 0.1)) + 1; };
        return plot_.logarithmic ? decades(value) / decades(plot_.top) : value / plot_.top;
    }

    double yOf(double value) const {
        return area().bottom() - (area().height() * (heightOf(value) + 0.01) / 1.02);
    }

    double xOf(double time) const {
        return area().left() + (area().width() * (time - plot_.span.from) / plot_.span.length());
    }

    /// `share` of it stands left of `x`, or more at the right edge.
    QRectF labelBox(const QString& text, double x, double top, double share) const {
        const double length = fontMetrics().horizontalAdvance(text) + 8;
        return {std::clamp(x - (length * share), 0.0, std::max(width() - length, 0.0)), top, length,
                1.0 * fontMetrics().height()};
    }

    /// Without antialiasing, which takes Qt time quadratic in the peaks that a row of pixels
    /// crosses.
    void drawShades(QPainter& painter) const {
        painter.save();
        painter.setClipRect(area());
        painter.setRenderHint(QPainter::Antialiasing, false);
        painter.setPen(Qt::NoPen);
        for (const Plot::Line& line : plot_.lines) {
            if (line.filled && !line.points.isEmpty()) {
                QPolygonF outline({QPointF(xOf(line.points.first().x()), area().bottom())});
                for (const QPointF& point : line.points) {
                    outline.append({xOf(point.x()), yOf(point.y())});
                }
                outline.append({outline.last().x(), area().bottom()});
                painter.setBrush(line.pen.color());
                painter.drawPolygon(outline);
            }
        }
        painter.restore();
    }

    void drawLayers(QPainter& painter) const {
        const QColor owned = theme::ownedColor();
        for (const Plot::Layer& layer : plot_.layers) {
            const QRectF box =
                QRectF(QPointF(std::round(xOf(layer.span.from)), std::round(yOf(layer.high))),
                       QPointF(std::round(xOf(layer.span.to)), std::round(yOf(layer.low)))) &
                area();
            layer.kind ? theme::fillAs(painter, box, *layer.kind) : painter.fillRect(box, owned);
        }
    }

    void drawBars(QPainter& painter) const {
        const double floor = std::floor(yOf(0));
        for (const Plot::Bar& bar : plot_.bars) {
            const double left = std::round(xOf(bar.span.from));
            const double length = std::round(xOf(bar.span.to)) - left;
            const double top = std::min(yOf(bar.value), floor - 2);
            const QRectF box =
                QRectF(left, top, std::max(length > 4 ? length - 1 : length, 2.0), floor - top) &
                area();
            painter.fillRect(box, theme::tint(palette(), bar.color, 0.45F));
            painter.fillRect(box.adjusted(0, 0, 0, std::min(3 - box.height(), 0.0)), bar.color);
        }
        if (const auto& ring = plot_.ring; ring && plot_.span.includes({ring->x(), ring->x()})) {
            painter.setPen(QPen(palette().text(), 1.5));
            painter.setBrush(Qt::NoBrush);
            painter.drawEllipse(QPointF(xOf(ring->x()), yOf(ring->y())), 5, 5);
        }
    }

    void drawDots(QPainter& painter) const {
        const double radius = plot_.dots.size() > 300 ? 2 : 3.5;
        constexpr int mostLabels = 40;
        QList<QRectF> taken;
        std::multimap<double, const Plot::Dot*> labelled; // The highest first.
        for (const Plot::Dot& dot : plot_.dots) {
            const QPointF middle(xOf(dot.at.x()), yOf(dot.at.y()));
            const bool isRing = dot.shape == Plot::Dot::Shape::Ring;
            painter.setPen(isRing ? QPen(dot.color, 1.6) : QPen(Qt::NoPen));
            painter.setBrush(isRing ? QBrush() : QBrush(dot.color));
            if (dot.shape == Plot::Dot::Shape::Cross) {
                painter.setPen(QPen(dot.color, 1.6));
                painter.drawLine(middle - QPointF(3, 3), middle + QPointF(3, 3));
                painter.drawLine(middle - QPointF(3, -3), middle + QPointF(3, -3));
            } else if (dot.shape == Plot::Dot::Shape::Triangle) {
                painter.drawPolygon(QPolygonF({middle + QPointF(0, -5.5), middle + QPointF(5, 3.5),
                                               middle + QPointF(-5, 3.5)}));
            } else {
                painter.drawEllipse(middle, radius, radius);
            }
            taken.append(QRectF(middle - QPointF(3, 3), QSizeF(6, 6)));
            if (!dot.label.isEmpty()) {
                labelled.emplace(middle.y(), &dot);
            }
        }
        painter.setPen(palette().color(QPalette::Text));
        for (const auto& [y, dot] : labelled | std::views::take(mostLabels)) {
            for (const double top : {y - 6 - fontMetrics().height(), y + 6}) {
                const QRectF box = labelBox(dot->label, xOf(dot->at.x()), top, 0.5);
                if (std::ranges::none_of(
                        taken, [&](const QRectF& each) { return each.intersects(box); })) {
                    painter.drawText(box, Qt::AlignCenter, dot->label);
                    taken.append(box);
                    break;
                }
            }
        }
    }

    void drawIntruders(QPainter& painter) const {
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme::otherTasks);
        double last = 0;
        for (const Mark& mark : plot_.marks) {
            if (const QPointF tip(xOf(mark.at), area().top() + 3);
                (trim_ & MarkStrip) != 0 && mark.kind == Mark::Kind::Intruder &&
                tip.x() - last >= 7) {
                painter.drawPolygon(
                    QPolygonF({tip, tip + QPointF(-3.5, -6), tip + QPointF(3.5, -6)}));
                last = tip.x();
            }
        }
    }

    /// From the right, so that where two labels would overlap, the later one shows.
    void drawChanges(QPainter& painter) const {
        double free = width();
        for (const Mark& mark : std::views::reverse(plot_.marks)) {
            if (mark.kind == Mark::Kind::Intruder) {
                continue;
            }
            const QColor color = mark.kind == Mark::Kind::Protected
                                     ? theme::workload
                                     : theme::secondaryText(palette());
            const double x = std::floor(xOf(mark.at)) + 0.5;
            painter.setPen(
                QPen(color, 1, mark.kind == Mark::Kind::Protected ? Qt::SolidLine : Qt::DashLine));
            painter.drawLine(QLineF(x, (trim_ & MarkStrip) != 0 ? 2 : 0, x, area().bottom()));
            if (const QRectF box = labelBox(mark.text, x, 1, 0);
                (trim_ & MarkStrip) != 0 && box.right() <= free) {
                painter.setPen(color);
                painter.setBrush(theme::tint(palette(), color, 0.16F));
                painter.drawRoundedRect(box, 4, 4);
                painter.setPen(palette().color(QPalette::Text));
                painter.drawText(box, Qt::AlignCenter, mark.text);
                free = box.left();
            }
        }
    }

    QLineSeries& seriesAt(std::size_t index) {
        if (index == series_.size()) {
            QLineSeries* series = series_.emplace_back(new QLineSeries);
            chart()->addSeries(series);
            series->attachAxis(x_);
            series->attachAxis(y_);
            x_->setRange(0, 1);
            y_->setRange(-0.01, 1.01);
        }
        return *series_[index];
    }

    int trim_;
    Plot plot_;
    mutable std::optional<QMarginsF> margins_;
    QValueAxis* x_ = new QValueAxis;
    QValueAxis* y_ = new QValueAxis;
    std::vector<QLineSeries*> series_;
};

PlotView::PlotView(int trim) : canvas_(new Canvas(trim)) {
    theme::fill(this, theme::column({canvas_}));
    setMouseTracking(true);
    setMinimumHeight(trimHeight() + (fontMetrics().height() * 2));
}

void PlotView::setPlot(const Plot& plot) {
    canvas_->setPlot(plot);
}

const Plot& PlotView::plot() const {
    return canvas_->plot();
}

QRectF PlotView::area() const {
    return canvas_->area();
}

int PlotView::trimHeight() const {
    return static_cast<int>(canvas_->margins().top() + canvas_->margins().bottom());
}

double PlotView::timeAt(double x) const {
    const double share = std::clamp((x - area().left()) / area().width(), 0.0, 1.0);
    return plot().span.from + (share * plot().span.length());
}

void PlotView::mousePressEvent(QMouseEvent* event) {
    pressedX_ = event->position().x();
    pressedTime_ = timeAt(pressedX_);
    dragging_ = false;
}

void PlotView::mouseMoveEvent(QMouseEvent* event) {
    const double x = event->position().x();
    Q_EMIT hovered(timeAt(x));
    if (event->buttons().testFlag(Qt::LeftButton) &&
        (dragging_ || std::abs(x - pressedX_) >= QApplication::startDragDistance() / 2.0)) {
        dragging_ = true;
        Q_EMIT dragged({std::min(pressedTime_, timeAt(x)), std::max(pressedTime_, timeAt(x))});
    }
}

void PlotView::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || dragging_) {
        return;
    }
    constexpr double reach = 7;
    const auto marks = plot().marks;
    const auto mark = std::ranges::find_if(marks, [this](const Mark& each) {
        return each.kind == Mark::Kind::Intruder && each.at > timeAt(pressedX_ - reach) &&
               each.at < timeAt(pressedX_ + reach);
    });
    if (mark != marks.end() && event->position().y() < area().top() + reach) {
        Q_EMIT intruderClicked(*mark);
    } else {
        Q_EMIT clicked(pressedTime_);
    }
}

void PlotView::wheelEvent(QWheelEvent* event) {
    wheelRest_ += event->angleDelta().y(); // A touchpad sends fractions of a step.
    if (const int steps = wheelRest_ / QWheelEvent::DefaultDeltasPerStep; steps != 0) {
        wheelRest_ %= QWheelEvent::DefaultDeltasPerStep;
        Q_EMIT scrolled(steps, timeAt(event->position().x()));
        Q_EMIT hovered(timeAt(event->position().x())); // Another time is under the pointer now.
    }
}

void PlotView::leaveEvent(QEvent* /*event*/) {
    Q_EMIT hovered(std::nullopt);
}

} // namespace coreshield
