#include "gui/pages/time_card.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/settings.h"

#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QPushButton>
#include <QScrollBar>
#include <QTimer>

namespace coreshield {
namespace {

constexpr std::array zoomSeconds{5, 10, 30, 60, 300, 900, 3600};
constexpr int usualLevel = 2;
constexpr int keyColumns = 100;
constexpr double scrollStepsPerSecond = 10;

double tickDistance(double viewLength) {
    constexpr double mostTicks = 6;
    double distance = 3600;
    for (const int seconds : {1800, 600, 180, 60, 30, 10, 5, 2, 1}) {
        distance = seconds * mostTicks >= viewLength - 1e-3 ? seconds : distance;
    }
    return distance * std::max(std::ceil((viewLength - 1e-3) / mostTicks / distance), 1.0);
}

} // namespace

TimeCard::TimeCard(const QString& title, const QString& prefix, Observation& seen)
    : Card(title), seen_(seen),
      pause_(theme::button(prefix + "pause", tr("Paus&e"),
                           tr("Stops the charts, to look back. Measuring goes on."))),
      length_(new QComboBox), position_(new QScrollBar(Qt::Horizontal)),
      readout_(theme::label(theme::Text::Secondary, {}, prefix + "readout")) {
    setObjectName(prefix + "charts");
    theme::identify(length_, prefix + "zoom", tr("Time shown"),
                    tr("Time shown. The mouse wheel zooms too."));
    theme::identify(position_, prefix + "position", tr("Position in the history"));
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleDescription(
        tr("Arrows read values, Enter explains an interruption, Shift with arrows picks a "
           "range, plus and minus zoom, and Space pauses."));
    addZoomLevels();
    pause_->setCheckable(true);
    addToHeader({pause_, length_});
    pause_->setVisible(seen.isLive());
    body().setSpacing(0);
    body().addSpacing(7);

    auto* settling = new QTimer(this);
    settling->setSingleShot(true);
    settling->setInterval(std::chrono::milliseconds(40));
    connect(this, &TimeCard::rangeChanged, settling, qOverload<>(&QTimer::start));
    connect(settling, &QTimer::timeout, this, &TimeCard::rangeSettled);
    connect(pause_, &QPushButton::toggled, this, &TimeCard::setPaused);
    connect(length_, &QComboBox::currentIndexChanged, this, [this] { panTo(end_); });
    connect(position_, &QScrollBar::valueChanged, this,
            [this](int value) { panTo(now_ + (value / scrollStepsPerSecond)); });
    connect(&seen, &Observation::selectionChanged, this, &TimeCard::resume);
    connect(&seen, &Observation::refined, this, [this] {
        fetch();
        Q_EMIT rangeChanged();
    });
    if (seen.isLive()) {
        startTimer(std::chrono::milliseconds(250));
    }
}

void TimeCard::addZoomLevels() {
    const double whole = seen_.timeline().span().length();
    for (const int seconds : zoomSeconds) {
        if (seen_.isLive() || seconds < whole) {
            length_->addItem(lengthText(seconds), seconds);
        }
    }
    if (seen_.isLive()) {
        length_->setCurrentIndex(usualLevel);
        Settings::remember(length_);
    } else {
        length_->addItem(tr("All"), whole);
        length_->setCurrentIndex(length_->count() - 1);
    }
}

void TimeCard::addView(PlotView* view, int share) {
    body().addWidget(view, (100 * share) + view->trimHeight());
    connect(view, &PlotView::intruderClicked, this, &TimeCard::intruderClicked);
    connect(view, &PlotView::dragged, this, &TimeCard::pick);
    connect(view, &PlotView::clicked, this, &TimeCard::pointAt);
    connect(view, &PlotView::scrolled, this, &TimeCard::zoom);
    connect(view, &PlotView::hovered, this, [this](std::optional<double> time) {
        cursor_ = time;
        draw();
    });
}

void TimeCard::addFooter() {
    QSizePolicy keepsItsRoom = position_->sizePolicy();
    keepsItsRoom.setRetainSizeWhenHidden(true);
    position_->setSizePolicy(keepsItsRoom);
    position_->hide();
    readout_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    add({position_, readout_});
}

void TimeCard::setReadout(const QString& text) {
    readout_->setText(text);
}

Span TimeCard::view() const {
    return {end_ - length_->currentData().toDouble(), end_};
}

bool TimeCard::isPaused() const {
    return pause_->isChecked() || !seen_.isLive();
}

void TimeCard::pause() {
    pause_->setChecked(seen_.isLive());
}

void TimeCard::resume() {
    pause_->setChecked(false);
    cursor_.reset();
    range_.reset();
    panTo(end_);
}

void TimeCard::follow(const TimeCard& other) {
    length_->setCurrentIndex(other.length_->currentIndex());
    pause();
    now_ = seen_.timeline().span().to;
    range_ = other.range_;
    panTo(other.end_);
}

void TimeCard::setPaused(bool paused) {
    pause_->setText(paused ? tr("R&esume") : tr("Paus&e"));
    range_.reset();
    panTo(now_);
}

void TimeCard::panTo(double end) {
    const bool paused = isPaused();
    now_ = pause_->isChecked() ? now_ : seen_.timeline().span().to;
    const double earliestEnd = std::min(seen_.timeline().span().from + view().length(), now_);
    end_ = paused ? std::clamp(end, earliestEnd, now_) : now_;
    if (range_ && (range_->to < view().from || range_->from > end_)) {
        range_.reset(); // The figures must be of something that shows.
    }

    const QSignalBlocker quiet(position_);
    const auto steps = [](double seconds) {
        return qRound(std::clamp(seconds * scrollStepsPerSecond, -1e9, 1e9));
    };
    position_->setRange(steps(earliestEnd - now_), 0);
    position_->setPageStep(steps(view().length()));
    position_->setSingleStep(steps(view().length() / 10));
    position_->setValue(steps(end_ - now_));
    position_->setVisible(paused && position_->minimum() < 0);
    if (isVisible()) {
        seen_.focusOn(view());
    }
    fetch();
    Q_EMIT rangeChanged();
}

void TimeCard::zoom(int steps, double around) {
    const double share = (end_ - around) / view().length();
    const QSignalBlocker quiet(length_);
    length_->setCurrentIndex(std::clamp(length_->currentIndex() - steps, 0, length_->count() - 1));
    panTo(around + (share * view().length()));
}

void TimeCard::pick(Span span) {
    if (span.length() > 0) {
        pause(); // Or the range would slide out of sight.
    }
    range_ = span.length() > 0 ? std::optional(span) : std::nullopt;
    draw();
    Q_EMIT rangeChanged();
}

void TimeCard::pointAt(double time) {
    cursor_ = time;
    if (range_) {
        pick({});
    } else {
        Q_EMIT pointedAt(cursorColumn().value_or(Span{}));
    }
}

void TimeCard::moveCursor(int columns, bool extend) {
    pause();
    const double from = cursor_.value_or(end_);
    const double to = std::clamp(from + (columns * view().length() / keyColumns),
                                 std::min(seen_.timeline().span().from, now_), now_);
    anchor_ = extend && range_ ? anchor_ : from;
    cursor_ = to;
    if (to < view().from || to > end_) {
        panTo(to > end_ ? to : to + view().length());
    }
    if (extend) {
        pick({std::min(anchor_, to), std::max(anchor_, to)});
    }
    draw();
}

void TimeCard::keyPressEvent(QKeyEvent* event) {
    const bool extend = event->modifiers().testFlag(Qt::ShiftModifier);
    static const QHash<int, int> moves{
        {Qt::Key_Left, -1}, {Qt::Key_Right, 1}, {Qt::Key_PageUp, -10}, {Qt::Key_PageDown, 10}};
    if (const int key = event->key(); moves.contains(key)) {
        moveCursor(moves[key], extend);
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoom(key == Qt::Key_Minus ? -1 : 1, cursor_.value_or(end_));
    } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && cursor_) {
        pointAt(*cursor_);
    } else if (key == Qt::Key_Space && seen_.isLive()) {
        pause_->toggle();
    } else if (key == Qt::Key_Escape && range_) {
        pick({});
    } else if (key == Qt::Key_Escape || key == Qt::Key_End) {
        resume();
    } else {
        Card::keyPressEvent(event);
    }
}

void TimeCard::focusOutEvent(QFocusEvent* event) {
    cursor_.reset();
    draw();
    Card::focusOutEvent(event);
}

void TimeCard::paintEvent(QPaintEvent* /*event*/) {
    const bool ringed = hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange);
    paintPanel(*this, palette().color(QPalette::Base),
               ringed ? palette().color(QPalette::Highlight) : theme::hairline(palette()));
}

void TimeCard::showEvent(QShowEvent* /*event*/) {
    panTo(end_);
}

void TimeCard::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        draw();
    }
}

void TimeCard::timerEvent(QTimerEvent* /*event*/) {
    // A long view moves by less than a pixel at most ticks, and the more it holds, the dearer it
    // is.
    const double patience = std::max(1.0, 5 * seen_.timeline().span().length() / historyLength);
    const double moved = std::abs(seen_.timeline().span().to - now_);
    const double pace = std::min(view().length() / 80, 0.35); // From 30 s on, that of the figures.
    if (isVisible() && !isPaused() &&
        moved >= std::clamp(view().length() / width(), pace, patience)) {
        // It stays under the mouse.
        cursor_ = cursor_ ? std::optional(*cursor_ + moved) : std::nullopt;
        end_ = now_ = seen_.timeline().span().to;
        fetch();
    }
}

std::optional<Span> TimeCard::cursorColumn() const {
    const double reach = view().length() / keyColumns / 2;
    return cursor_ ? std::optional(Span{*cursor_ - reach, *cursor_ + reach}) : std::nullopt;
}

/// Live, they count back from the latest sample. In a recording, they count from its start.
QList<Plot::Tick> TimeCard::ticks() const {
    const double distance = tickDistance(view().length());
    const double zero = seen_.isLive() ? now_ : seen_.timeline().span().from;
    QList<Plot::Tick> all;
    for (auto index = std::llround(std::floor(((end_ - zero) / distance) + 1e-6));; --index) {
        const double offset = static_cast<double>(index) * distance;
        if (zero + offset < view().from - 1e-6 || all.size() > keyColumns) {
            return all;
        }
        QString label =
            (offset < 0 ? QStringLiteral("−") : QString()) + lengthText(std::abs(offset));
        if (index == 0) {
            label = isPaused() ? seen_.timeline().momentText(zero) : tr("now");
        }
        all.append({zero + offset, label});
    }
}

Plot TimeCard::emptyPlot() const {
    return {.span = view(),
            .across = ticks(),
            .marks = seen_.timeline().marks(view()),
            .band = range_,
            .cursor = cursor_};
}

} // namespace coreshield
