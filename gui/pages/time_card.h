#pragma once

#include "gui/session/observation.h"
#include "gui/widgets/card.h"
#include "gui/widgets/plot_view.h"

class QComboBox;
class QPushButton;
class QScrollBar;

namespace coreshield {

/// Charts on one time axis, with the means to pause, zoom, point and pick a range. A recording is
/// always paused.
class TimeCard : public Card {
    Q_OBJECT

public:
    Span view() const;
    /// What the user has dragged over.
    std::optional<Span> range() const { return range_; }
    bool isPaused() const;
    void pause();
    /// Marks a range, or with an empty one none.
    void pick(Span span);
    /// Drops the range and, if live, goes back to now.
    void resume();
    /// Pauses with the view and the range of `other`.
    void follow(const TimeCard& other);

Q_SIGNALS:
    /// The range, the pause, or the view by the user's doing.
    void rangeChanged();
    /// The same, once it rests: a drag asks far more often than a sum can be read.
    void rangeSettled();
    /// A click or Enter, while no range was marked.
    void pointedAt(const coreshield::Span& column);
    void intruderClicked(const coreshield::Mark& mark);

protected:
    /// The names of its controls begin with `prefix`.
    TimeCard(const QString& title, const QString& prefix, Observation& seen);

    /// The view has moved, or there is more in it.
    virtual void fetch() = 0;
    virtual void draw() = 0;

    void addView(PlotView* view, int share = 1);
    /// After the last view.
    void addFooter();
    void setReadout(const QString& text);
    /// The axis, marks, range and cursor.
    Plot emptyPlot() const;
    /// What is within reach of the pointer, if that is on a chart.
    std::optional<Span> cursorColumn() const;
    bool hasSamples() const { return now_ != 0; }
    Observation& seen() const { return seen_; }

    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;
    void timerEvent(QTimerEvent* event) override;

private:
    void addZoomLevels();
    QList<Plot::Tick> ticks() const;
    void setPaused(bool paused);
    void panTo(double end);
    void zoom(int steps, double around);
    void pointAt(double time);
    void moveCursor(int columns, bool extend);

    Observation& seen_;
    QPushButton* pause_;
    QComboBox* length_;
    QScrollBar* position_;
    QLabel* readout_;
    double now_ = 0; // The latest sample, or the latest at the pause.
    double end_ = 0; // The view's right edge.
    std::optional<Span> range_;
    std::optional<double> cursor_;
    double anchor_ = 0; // Where a range made with the keys began.
};

} // namespace coreshield
