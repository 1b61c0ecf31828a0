#include "gui/app/paged_window.h"

#include "gui/models/intruder_model.h"
#include "gui/pages/answer_card.h"
#include "gui/pages/chart_stack.h"
#include "gui/pages/core_page.h"
#include "gui/pages/interruptions_page.h"
#include "gui/pages/intruders_page.h"
#include "gui/style/format.h"
#include "gui/style/icons.h"
#include "gui/style/theme.h"
#include "gui/widgets/sidebar.h"

#include <QScrollArea>
#include <QStackedWidget>

namespace coreshield {
namespace {

/// Tab goes as the eye does: in the order of the layouts, and not that in which things were made.
void chainFocus(QWidget& widget, QWidget*& previous);

void chainFocus(QLayout& layout, QWidget*& previous) {
    for (int index = 0; index < layout.count(); ++index) {
        if (QLayoutItem* item = layout.itemAt(index); item->widget() != nullptr) {
            chainFocus(*item->widget(), previous);
        } else if (item->layout() != nullptr) {
            chainFocus(*item->layout(), previous);
        }
    }
}

void chainFocus(QWidget& widget, QWidget*& previous) {
    if (widget.focusPolicy() != Qt::NoFocus) {
        if (previous != nullptr) {
            QWidget::setTabOrder(previous, &widget);
        }
        previous = &widget;
    }
    if (widget.layout() != nullptr) {
        chainFocus(*widget.layout(), previous);
    } else if (widget.focusPolicy() == Qt::NoFocus) {
        for (QWidget* child : widget.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
            chainFocus(*child, previous);
        }
    }
}

/// On a small screen, or under many banners, a page scrolls and the window need not grow.
QWidget* scrollable(QWidget* page) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setWidget(page);
    return area;
}

} // namespace

void PagedWindow::arrange(QMenu* menu, theme::Cells top) {
    sidebar_ = new Sidebar(menu);
    pages_ = new QStackedWidget;
    setCentralWidget(new QWidget);
    QBoxLayout* column = theme::column(top);
    theme::fill(centralWidget(), theme::row({sidebar_, {column, 1}}),
                {theme::spacing, theme::spacing, theme::spacing, theme::spacing});
    column->addWidget(pages_, 1);
    connect(sidebar_, &Sidebar::pageChosen, pages_, &QStackedWidget::setCurrentIndex);
    setWindowIcon(applicationIcon());
    resize(1280, 720);
}

void PagedWindow::addPage(PageId id, QWidget* page, const QString& title) {
    const char* name = namesOf(id).at(static_cast<std::size_t>(id));
    page->setObjectName(QLatin1String(name) + QStringLiteral("-page"));
    pages_->addWidget(scrollable(page));
    sidebar_->addPage(name, title);
    ids_.push_back(id);
}

void PagedWindow::addPagesOf(Observation& seen, Actions* actions) {
    auto* core = new CorePage(seen, actions);
    auto* keptOff = new IntrudersPage(seen, actions);
    auto* interruptions = new InterruptionsPage(seen, actions);
    addPage(PageId::Core, core, tr("Core"));
    addPage(PageId::Interruptions, interruptions, tr("Interruptions"));
    addPage(PageId::Intruders, keptOff, tr("Intruders"));

    connect(&core->charts(), &TimeCard::pointedAt, this,
            [this, &seen, core, interruptions](Span column) {
                const Totals& totals = seen.historyOf(column).totals;
                if (const auto kept = totals.within(column).deadlines;
                    kept && !kept->misses.empty()) {
                    showPage(PageId::Interruptions);
                    interruptions->explainMiss(core->charts(), *kept->longest(1)[0]);
                } else if (!totals.spikes(column, 1).empty()) {
                    showPage(PageId::Interruptions);
                    interruptions->explainSpike(core->charts(), column);
                } else { // Without a trace, the sentence and the table explain it.
                    core->charts().pick(column);
                }
            });
    connect(&core->charts(), &TimeCard::intruderClicked, this, [this, keptOff](const Mark& mark) {
        showPage(PageId::Intruders);
        keptOff->explain(mark);
    });
    connect(&core->answer(), &AnswerCard::workloadWanted, this,
            [this] { showPage(PageId::Workloads); });
    connect(&core->answer(), &AnswerCard::explanationWanted, this,
            [this, core, interruptions](const QString& cause) {
                showPage(PageId::Interruptions);
                interruptions->explainCause(core->charts(), cause);
            });
    if (!seen.isLive()) { // All pages show one range.
        connect(sidebar_, &Sidebar::pageChosen, this,
                [this, last = static_cast<TimeCard*>(&core->charts())]() mutable {
                    if (auto* shown = pages_->currentWidget()->findChild<TimeCard*>();
                        shown != nullptr && shown != last) {
                        shown->follow(*std::exchange(last, shown));
                    }
                });
    }
    auto* intruders = sidebar_->findChild<SidebarButton*>("go-intruders");
    const auto count = [&seen, intruders] {
        QSet<QString> groups;
        for (const Intruder& intruder : seen.intruders().intruders) {
            groups << IntruderModel::groupOf(intruder);
        }
        intruders->setBadge(groups.isEmpty() ? QString()
                                             : shortCountText(static_cast<double>(groups.size())));
    };
    connect(&seen, &Observation::intrudersChanged, intruders, count);
    count();
}

void PagedWindow::resizeEvent(QResizeEvent* /*event*/) {
    theme::fitToSize(*this);
}

void PagedWindow::orderFocus() {
    QWidget* previous = nullptr;
    chainFocus(*centralWidget(), previous);
}

void PagedWindow::showPage(PageId page) {
    if (has(page)) {
        sidebar_->setCurrent(static_cast<int>(std::ranges::find(ids_, page) - ids_.begin()));
    }
}

PageId PagedWindow::currentPage() const {
    return ids_.at(static_cast<std::size_t>(pages_->currentIndex()));
}

} // namespace coreshield
