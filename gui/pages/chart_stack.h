#pragma once

#include "gui/models/timeline.h"
#include "gui/widgets/card.h"

class QComboBox;
class QPushButton;
class QScrollBar;

namespace coreshield {

class Legend;
class PlotView;

/// The three charts on one time axis, with the means to pause, zoom, read and pick a range.
class ChartStack : public Card {
    Q_OBJECT

public:
    explicit ChartStack(const Timeline& timeline);

    /// What the user has dragged over.
    std::optional<Span> range() const { return range_; }
    bool isPaused() const;
    /// The legends give means over `span`.
    void setLegendSpan(Span span);
    void clearRange();
    /// Goes back to now.
    void resume();

Q_SIGNALS:
    /// The range, or the pause.
    void rangeChanged();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;
    void timerEvent(QTimerEvent* event) override;

private:
    struct LaneParts {
        Legend* legend = nullptr;
        PlotView* view = nullptr;
        std::vector<Timeline::Trace> traces;
        QHash<QString, double> means;
        std::array<QString, 4> colorOwners; // A cause keeps its colour while it shows.
    };

    void addTools();
    void addLane(Lane lane, const QString& title, int trim);
    Span view() const;
    void setPaused(bool paused);
    void panTo(double end);
    void zoom(int steps, double around);
    void pick(Span span);
    void moveCursor(int columns, bool extend);
    void fetch();
    void draw();
    void drawLane(Lane lane);
    void drawLegend(Lane lane);
    /// The total, and then each cause that has a line.
    QList<std::pair<const Timeline::Trace*, QColor>> linesOf(Lane lane) const;
    QString readout() const;
    Span cursorColumn() const;

    const Timeline& timeline_;
    std::array<LaneParts, allLanes.size()> lanes_;
    QPushButton* pause_;
    QComboBox* length_;
    QPushButton* logScale_;
    QScrollBar* position_;
    QLabel* readout_;
    double now_ = 0; // The latest sample, or the latest at the pause.
    double end_ = 0; // The view's right edge.
    std::optional<Span> range_;
    std::optional<double> cursor_;
    double anchor_ = 0; // Where a range made with the keys began.
};

} // namespace coreshield
