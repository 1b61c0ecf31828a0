#include "gui/pages/chart_stack.h"

#include "gui/desktop/settings.h"
#include "gui/widgets/legend.h"
#include "gui/widgets/plot_view.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QPushButton>
#include <QScrollBar>

namespace coreshield {
namespace {

/// Each length of the view in seconds, and the distance of its ticks.
constexpr std::array<std::pair<int, int>, 7> zoomLevels{
    {{5, 1}, {10, 2}, {30, 5}, {60, 10}, {300, 60}, {900, 180}, {3600, 600}}};
constexpr int usualLevel = 2;
constexpr int keyColumns = 100;
constexpr double scrollStepsPerSecond = 10;

} // namespace

ChartStack::ChartStack(const Timeline& timeline)
    : Card(tr("Disturbances by cause")), timeline_(timeline),
      pause_(theme::button("pause", tr("Paus&e"),
                           tr("Stops the charts, to look back. Recording goes on."))),
      length_(new QComboBox), logScale_(theme::button("log-scale", tr("&Log scale"),
                                                      tr("Shows small rates beside large ones."))),
      position_(new QScrollBar(Qt::Horizontal)), readout_(theme::label(theme::Text::Secondary)) {
    setObjectName("charts");
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleDescription(tr("Arrows read values, Shift with arrows picks a range, plus and "
                                "minus zoom, and Space pauses."));
    addTools();
    body().setSpacing(0);
    body().addSpacing(7);
    addLane(Lane::HardIrqs, tr("Hard IRQs"), PlotView::MarkStrip);
    addLane(Lane::SoftIrqs, tr("Soft IRQs"), PlotView::Bare);
    addLane(Lane::Switches, tr("Context switches"), PlotView::TimeLabels);

    QSizePolicy keepsItsRoom = position_->sizePolicy();
    keepsItsRoom.setRetainSizeWhenHidden(true);
    position_->setSizePolicy(keepsItsRoom);
    position_->setObjectName("position");
    position_->setAccessibleName(tr("Position in the history"));
    position_->hide();
    readout_->setObjectName("readout");
    readout_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    body().addWidget(position_);
    body().addWidget(readout_);
    connect(position_, &QScrollBar::valueChanged, this,
            [this](int value) { panTo(now_ + (value / scrollStepsPerSecond)); });
    startTimer(std::chrono::milliseconds(250));
}

void ChartStack::addTools() {
    for (const auto& level : zoomLevels) {
        length_->addItem(lengthText(level.first), level.first);
    }
    length_->setObjectName("zoom");
    length_->setAccessibleName(tr("Time shown"));
    length_->setToolTip(tr("Time shown. The mouse wheel zooms too."));
    length_->setCurrentIndex(usualLevel);
    pause_->setCheckable(true);
    logScale_->setCheckable(true);
    Settings::remember(length_);
    Settings::remember(logScale_);
    header().addWidget(pause_);
    header().addWidget(length_);
    header().addWidget(logScale_);
    connect(pause_, &QPushButton::toggled, this, &ChartStack::setPaused);
    connect(logScale_, &QPushButton::toggled, this, &ChartStack::draw);
    connect(length_, &QComboBox::currentIndexChanged, this, [this] { panTo(end_); });
}

void ChartStack::addLane(Lane lane, const QString& title, int trim) {
    LaneParts& parts = lanes_.at(static_cast<std::size_t>(lane));
    parts.legend = new Legend(title);
    parts.view = new PlotView(trim);
    parts.view->setAccessibleName(title);
    body().addWidget(parts.legend);
    body().addWidget(parts.view, 100 + parts.view->trimHeight());
    connect(parts.view, &PlotView::dragged, this, &ChartStack::pick);
    connect(parts.view, &PlotView::scrolled, this, &ChartStack::zoom);
    connect(parts.view, &PlotView::hovered, this, [this](std::optional<double> time) {
        cursor_ = time;
        draw();
    });
}

Span ChartStack::view() const {
    return {end_ - length_->currentData().toInt(), end_};
}

bool ChartStack::isPaused() const {
    return pause_->isChecked();
}

void ChartStack::setLegendSpan(Span span) {
    for (const Lane lane : allLanes) {
        lanes_.at(static_cast<std::size_t>(lane)).means = timeline_.means(lane, span);
        drawLegend(lane);
    }
}

void ChartStack::resume() {
    pause_->setChecked(false);
    cursor_.reset();
    panTo(now_);
}

void ChartStack::clearRange() {
    pick({});
}

void ChartStack::setPaused(bool paused) {
    pause_->setText(paused ? tr("R&esume") : tr("Paus&e"));
    range_.reset();
    panTo(now_);
}

void ChartStack::panTo(double end) {
    const bool paused = pause_->isChecked();
    now_ = paused ? now_ : timeline_.span().to;
    const double earliestEnd = std::min(timeline_.span().from + view().length(), now_);
    end_ = paused ? std::clamp(end, earliestEnd, now_) : now_;

    const QSignalBlocker quiet(position_);
    const auto steps = [](double seconds) { return qRound(seconds * scrollStepsPerSecond); };
    position_->setRange(steps(earliestEnd - now_), 0);
    position_->setPageStep(steps(view().length()));
    position_->setSingleStep(steps(view().length() / 10));
    position_->setValue(steps(end_ - now_));
    position_->setVisible(paused && earliestEnd < now_);
    fetch();
    Q_EMIT rangeChanged();
}

void ChartStack::zoom(int steps, double around) {
    const double share = (end_ - around) / view().length();
    const QSignalBlocker quiet(length_);
    length_->setCurrentIndex(std::clamp(length_->currentIndex() - steps, 0, length_->count() - 1));
    panTo(around + (share * view().length()));
}

void ChartStack::pick(Span span) {
    if (span.length() > 0) {
        pause_->setChecked(true); // Or the range would slide out of sight.
    }
    range_ = span.length() > 0 ? std::optional(span) : std::nullopt;
    draw();
    Q_EMIT rangeChanged();
}

void ChartStack::moveCursor(int columns, bool extend) {
    pause_->setChecked(true);
    const double from = cursor_.value_or(end_);
    const double to = std::clamp(from + (columns * view().length() / keyColumns),
                                 std::min(timeline_.span().from, now_), now_);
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

void ChartStack::keyPressEvent(QKeyEvent* event) {
    const bool extend = event->modifiers().testFlag(Qt::ShiftModifier);
    static const QHash<int, int> moves{
        {Qt::Key_Left, -1}, {Qt::Key_Right, 1}, {Qt::Key_PageUp, -10}, {Qt::Key_PageDown, 10}};
    if (const int key = event->key(); moves.contains(key)) {
        moveCursor(moves[key], extend);
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoom(key == Qt::Key_Minus ? -1 : 1, cursor_.value_or(end_));
    } else if (key == Qt::Key_Space) {
        pause_->toggle();
    } else if (key == Qt::Key_Escape && range_) {
        clearRange();
    } else if (key == Qt::Key_Escape || key == Qt::Key_End) {
        resume();
    } else {
        Card::keyPressEvent(event);
    }
}

void ChartStack::focusOutEvent(QFocusEvent* event) {
    cursor_.reset();
    draw();
    Card::focusOutEvent(event);
}

void ChartStack::paintEvent(QPaintEvent* /*event*/) {
    const bool ringed = hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange);
    paintPanel(*this, palette().color(QPalette::Base),
               ringed ? palette().color(QPalette::Highlight) : theme::hairline(palette()));
}

void ChartStack::showEvent(QShowEvent* /*event*/) {
    panTo(end_);
}

void ChartStack::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        draw();
    }
}

void ChartStack::timerEvent(QTimerEvent* /*event*/) {
    // A long view moves by less than a pixel at most ticks.
    const double moved = std::abs(timeline_.span().to - now_);
    if (isVisible() && !pause_->isChecked() &&
        moved >= std::min(view().length() / lanes_[0].view->area().width(), 1.0)) {
        cursor_ =
            cursor_ ? std::optional(*cursor_ + moved) : std::nullopt; // It stays under the mouse.
        end_ = now_ = timeline_.span().to;
        fetch();
    }
}

void ChartStack::fetch() {
    for (const Lane lane : allLanes) {
        LaneParts& parts = lanes_.at(static_cast<std::size_t>(lane));
        auto& owners = parts.colorOwners;
        parts.traces = timeline_.traces(
            lane, view(), static_cast<int>(parts.view->area().width() / 3), owners.size());
        for (QString& owner : owners) {
            if (std::ranges::count(parts.traces, owner, &Timeline::Trace::name) == 0) {
                owner.clear();
            }
        }
        for (const Timeline::Trace& trace : parts.traces) {
            if (!trace.name.isEmpty() && std::ranges::count(owners, trace.name) == 0) {
                *std::ranges::find(owners, QString()) = trace.name;
            }
        }
    }
    draw();
}

void ChartStack::draw() {
    for (const Lane lane : allLanes) {
        drawLane(lane);
        drawLegend(lane);
    }
    readout_->setText(readout());
}

Span ChartStack::cursorColumn() const {
    const double reach = view().length() / keyColumns / 2;
    return {cursor_.value_or(0) - reach, cursor_.value_or(0) + reach};
}

void ChartStack::drawLane(Lane lane) {
    const LaneParts& parts = lanes_.at(static_cast<std::size_t>(lane));
    Plot plot{.span = view(),
              .logarithmic = logScale_->isChecked(),
              .marks = timeline_.marks(view()),
              .band = range_,
              .cursor = cursor_,
              .placeholder = now_ == 0 ? tr("Waiting for the first sample…")
                                       : tr("Not counted here. This takes the helper's eBPF.")};
    const int tick = zoomLevels.at(static_cast<std::size_t>(length_->currentIndex())).second;
    for (int age = qCeil((now_ - end_) / tick) * tick; now_ - age >= plot.span.from - 1e-6;
         age += tick) {
        const QString latest = pause_->isChecked() ? timeline_.momentText(now_) : tr("now");
        plot.across.append({now_ - age, age == 0 ? latest : u'−' + lengthText(age)});
    }

    double highest = 0;
    for (const auto& [trace, color] : linesOf(lane)) {
        plot.lines.append({color, trace->points, trace->name.isEmpty()});
        highest = std::max(highest, std::ranges::max(trace->points, {}, &QPointF::y).y());
    }
    plot.fit(highest);
    parts.view->setPlot(plot);
}

void ChartStack::drawLegend(Lane lane) {
    const LaneParts& parts = lanes_.at(static_cast<std::size_t>(lane));
    const auto rates = cursor_ ? timeline_.peak(lane, cursorColumn()) : parts.means;
    QList<Legend::Entry> entries;
    for (const auto& [trace, color] : linesOf(lane)) {
        entries.append({color, trace->name.isEmpty() ? tr("All") : trace->name,
                        rates.isEmpty() ? noFigure() : rateText(rates.value(trace->name))});
    }
    parts.legend->setEntries(entries);
}

QList<std::pair<const Timeline::Trace*, QColor>> ChartStack::linesOf(Lane lane) const {
    const LaneParts& parts = lanes_.at(static_cast<std::size_t>(lane));
    QList<std::pair<const Timeline::Trace*, QColor>> lines;
    const auto add = [&](const QString& name, const QColor& color) {
        const auto trace = std::ranges::find(parts.traces, name, &Timeline::Trace::name);
        if (trace != parts.traces.end()) {
            lines.append({&*trace, color});
        }
    };
    add({}, theme::tint(palette(), palette().color(QPalette::Text), 0.2F));
    for (std::size_t slot = 0; slot < parts.colorOwners.size(); ++slot) {
        if (!parts.colorOwners.at(slot).isEmpty()) {
            add(parts.colorOwners.at(slot), theme::lineColors(palette()).at(slot));
        }
    }
    return lines;
}

QString ChartStack::readout() const {
    if (!cursor_) {
        return tr("Hover for peaks. Drag to see who took the time then. ▼ is an intruder.");
    }
    QStringList intruders;
    for (const Mark& mark : timeline_.marks(cursorColumn())) {
        if (mark.kind == Mark::Kind::Intruder) {
            intruders << mark.text;
        }
    }
    const QString time = tr("The highest values around %1.").arg(timeline_.momentText(*cursor_));
    return intruders.isEmpty() ? time : tr("%1 Kept off: %2.").arg(time, listText(intruders, 4));
}

} // namespace coreshield
