#include "gui/pages/overview_page.h"

#include "gui/pages/cpu_map.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/icons.h"
#include "gui/style/layout.h"
#include "gui/widgets/card.h"
#include "gui/widgets/cpu_tile.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/text_pane.h"

#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace coreshield {
namespace {

using theme::Text;

/// What the map's colours and symbols mean.
class MapKey : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(MapKey)

public:
    MapKey() { setFixedHeight(fontMetrics().height() + 2); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const int side = fontMetrics().height();
        int x = 0;
        const auto write = [&](const QString& text, int gap) {
            painter.setPen(theme::secondaryText(palette()));
            painter.drawText(rect().adjusted(x, 0, 0, 0), Qt::AlignVCenter, text);
            x += fontMetrics().horizontalAdvance(text) + gap;
        };
        write(width() > 40 * side ? tr("Interrupts and switches:") : tr("Events:"), 8);
        write(rateText(10), 5);
        for (const double events : {10, 100, 1000, 10'000, 100'000}) {
            painter.fillRect(std::exchange(x, x + side + 4), 3, side + 4, side - 4,
                             CpuTile::heat(palette(), events));
        }
        x += 5;
        write(rateText(100'000), 18);
        paintSymbol(painter, {std::exchange(x, x + side + 3), 1, side, side}, "star",
                    palette().color(QPalette::Text));
        write(tr("Recommended"), 14);
        paintSymbol(painter, {std::exchange(x, x + side + 3), 1, side, side}, "shield",
                    theme::workload);
        write(tr("Protected"), 0);
    }
};

/// Ownership, stolen time, other tasks' share, and the three rates.
QStringList figuresOf(const CpuSample& total) {
    QStringList figures(6, noFigure());
    if (const auto ownership = total.ownership(); ownership && total.workload) {
        figures[0] = shareText(*ownership);
        figures[1] =
            durationText(static_cast<std::uint64_t>(total.perSecond(total.workload->stolenNs)));
    } else if (total.time) {
        figures[0] = figures[1] = OverviewPage::tr("no workload");
    }
    if (total.time && total.time->totalNs() > 0) {
        const auto others =
            total.time->taskNs -
            std::min(total.workload.value_or(WorkloadTime{}).runNs, total.time->taskNs);
        figures[2] =
            shareText(static_cast<double>(others) / static_cast<double>(total.time->totalNs()));
    }
    if (total.intervalNs > 0 && total.onlineNs() == 0) {
        figures.fill(OverviewPage::tr("offline"));
    } else if (total.intervalNs > 0) {
        figures[3] = rateText(total.perSecond(total.hardIrqs));
        figures[4] = rateText(total.perSecond(total.softIrqs));
        figures[5] =
            total.contextSwitches ? rateText(total.perSecond(*total.contextSwitches)) : noFigure();
    }
    return figures;
}

/// With the rates of all its CPUs added up, as the charts have them.
QStringList figuresOf(Totals::Sum sum) {
    const double offline = sum.total.shareOf(sum.total.offlineNs.value_or(0));
    sum.total.intervalNs = static_cast<std::uint64_t>(sum.span.length() * 1e9);
    sum.total.offlineNs = static_cast<std::uint64_t>(sum.span.length() * 1e9 * offline);
    return figuresOf(sum.total);
}

} // namespace

OverviewPage::OverviewPage(Session& session, Actions& actions)
    : Page(session), actions_(actions), adviceCard_(new Card({})),
      reason_(theme::paragraph(Text::Secondary, {}, "reason")),
      take_(theme::button("take-advice", tr("&Select it"))), figureCard_(new Card({})),
      span_(theme::label(Text::Secondary)), figures_(new FigureGrid("comparison")),
      noteCard_(new Card({})), notes_(new TextPane("changes", tr("What protection does"))),
      run_(theme::button("run-here", tr("Run &a program here…"))),
      summary_(theme::label(Text::Secondary)) {
    adviceCard_->header().addStrut(take_->sizeHint().height());
    adviceCard_->header().addWidget(take_);
    adviceCard_->body().setSpacing(2);
    adviceCard_->body().addWidget(reason_);
    figureCard_->header().addWidget(span_);
    figureCard_->body().addWidget(figures_);
    noteCard_->add({{notes_, 1}, run_});

    QBoxLayout* side = theme::column({adviceCard_, figureCard_, {noteCard_, 1}});
    side->addStrut(fontMetrics().averageCharWidth() * 56);
    theme::fill(this, theme::row({{makeMap(), 2}, {side, 1}}));

    connect(run_, &QPushButton::clicked, this, &OverviewPage::workloadWanted);
    connect(take_, &QPushButton::clicked, this, [&session] {
        if (const auto advice = session.machineState().recommendation()) {
            session.select(advice->cpus);
        }
    });
    connect(&session, &Session::polled, this, &OverviewPage::refreshIfShown);
}

Card* OverviewPage::makeMap() {
    QLabel* hint =
        theme::paragraph(Text::Secondary, tr("Click a CPU to select it, with Ctrl or Shift for "
                                             "several. Tiles that touch are one physical core."));
    theme::showOnlyIfRoomy(hint);
    auto* card = new Card(tr("This machine"), {{new CpuMap(session()), 1}, new MapKey, hint});
    card->header().addWidget(summary_);
    return card;
}

void OverviewPage::refresh() {
    const Topology& topology = session().machineState().topology();
    summary_->setText(
        tr("%1 in %2")
            .arg(tr("%n CPU(s)", nullptr, static_cast<int>(topology.machine.online.size())),
                 tr("%n core(s)", nullptr, static_cast<int>(topology.cores.size()))));
    showAdvice();
    showFigures();
    showNotes();
}

void OverviewPage::showAdvice() {
    const auto& advice = session().machineState().recommendation();
    adviceCard_->setVisible(session().held().empty()); // The room is better spent on the result.
    take_->setVisible(advice && advice->cpus != session().selection());
    if (advice) {
        adviceCard_->setTitle(tr("Recommended: %1").arg(cpusText(advice->cpus)));
        reason_->setText(qt(advice->reason()));
    } else {
        adviceCard_->setTitle(tr("No core to recommend"));
        reason_->setText(
            tr("The system needs one CPU for itself. Release a core, or give this machine more."));
    }
}

void OverviewPage::showFigures() {
    const ProtectionSummary* summary = actions_.summary();
    const bool compares = summary != nullptr && summary->watched == session().selection();
    const QStringList labels{tr("Ownership"), tr("Stolen each second"), tr("Other tasks' time"),
                             tr("Hard IRQs"), tr("Soft IRQs"),          tr("Context switches")};
    const QStringList now = figuresOf(session().recent());
    const QStringList before = compares ? figuresOf(summary->before) : QStringList();
    QList<QStringList> rows{compares ? QStringList{{}, tr("Before"), tr("After")}
                                     : QStringList{{}, tr("Now")}};
    for (qsizetype row = 0; row < labels.size(); ++row) {
        rows << (compares ? QStringList{labels[row], before[row], now[row]}
                          : QStringList{labels[row], now[row]});
    }
    figures_->setRows(rows);
    figureCard_->setTitle(compares ? tr("Before and after") : tr("On the selected CPUs"));
    const double seconds = session().recent().span.length();
    span_->setText(seconds > 0 ? tr("last %1").arg(lengthText(seconds)) : tr("measuring…"));
}

void OverviewPage::showNotes() {
    QList<TextPane::Paragraph> notes;
    const bool isOpen = session().held().empty();
    if (const ProtectionSummary* summary = actions_.summary()) {
        noteCard_->setTitle(tr("What changed"));
        for (const QString& change : summary->changes) {
            notes.append({Text::Body, change});
        }
        notes.append(
            {Text::Secondary, tr("Release puts all of it back. Closing the window does not.")});
    } else if (isOpen) {
        noteCard_->setTitle(tr("What protecting does"));
        notes = {{Text::Body,
                  tr("Other programs, interrupts and kernel threads move to the other CPUs. Those "
                     "that try to come back are refused, and listed under Intruders.")},
                 {Text::Body, tr("The core is then yours alone. Put a program on it, and Ownership "
                                 "shows how much of the core it gets.")},
                 {Text::Secondary,
                  tr("It takes one password and no reboot. Release puts everything back.")}};
    } else {
        noteCard_->setTitle(tr("This protection"));
        for (const ProtectionStatus& protection : session().status().protections) {
            if (session().held().includes(protection.cpus)) {
                notes.append({Text::Body,
                              (protection.persistent ? tr("%1: protected until released.")
                                                     : tr("%1: protected until its programs end."))
                                  .arg(cpusText(protection.cpus))});
            }
        }
    }
    if (!isOpen && !session().status().remaining.empty()) {
        notes.append({Text::Heading, tr("Noise that remains")});
        for (const Note& note : session().status().remaining) {
            notes.append({Text::Body, qt(note.summary)});
            if (!note.fix.empty()) {
                notes.append({Text::Secondary, qt(note.fix), true});
            }
        }
    }
    notes_->setParagraphs(notes);
    const bool isEmpty =
        std::ranges::all_of(session().status().protections, [this](const auto& each) {
            return !session().held().includes(each.cpus) || each.admitted.empty();
        });
    theme::makePrimary(*run_, !isOpen && isEmpty);
}

} // namespace coreshield
