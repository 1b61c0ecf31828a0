#include "gui/main_window.h"

#include "common/fields.h"
#include "gui/desktop/main_menu.h"
#include "gui/desktop/settings.h"
#include "gui/desktop/tray.h"
#include "gui/models/intruder_model.h"
#include "gui/pages/core_page.h"
#include "gui/pages/intruders_page.h"
#include "gui/pages/lab_page.h"
#include "gui/pages/overview_page.h"
#include "gui/pages/rules_card.h"
#include "gui/pages/workloads_page.h"
#include "gui/widgets/header_bar.h"
#include "gui/widgets/icons.h"
#include "gui/widgets/notices.h"
#include "gui/widgets/sidebar.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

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

MainWindow::MainWindow(Session& session, Appearance& appearance, Settings& settings)
    : session_(session), settings_(settings), actions_(session, this), notifier_(session, *this),
      tray_(new Tray(session, actions_, *this)), notices_(new Notices(session)),
      pages_(new QStackedWidget) {
    auto* menu = new MainMenu(this);
    menu->addAppearance(appearance, settings);
    menu->addSwitches(notifier_, *tray_, settings);
    menu->addHelp();
    sidebar_ = new Sidebar(menu);
    auto* header = new HeaderBar(session, actions_);

    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout;
    auto* layout = new QHBoxLayout(centralWidget());
    layout->setContentsMargins(theme::spacing, theme::spacing, theme::spacing, theme::spacing);
    layout->setSpacing(theme::spacing);
    layout->addWidget(sidebar_);
    layout->addLayout(column, 1);
    column->addWidget(header);
    column->addWidget(notices_);
    column->addWidget(pages_, 1);
    addPages();
    QWidget* previous = nullptr;
    chainFocus(*centralWidget(), previous);

    connect(header, &HeaderBar::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::began, notices_, &Notices::clear);
    connect(&actions_, &Actions::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::succeeded, notices_, &Notices::showNews);
    const auto quit = [this] {
        rememberLayout();
        Q_EMIT quitWanted();
    };
    connect(menu, &MainMenu::quitWanted, this, quit);
    connect(tray_, &Tray::quitWanted, this, quit);

    setWindowTitle(tr("Core Shield"));
    setWindowIcon(applicationIcon());
    resize(1280, 720);
    settings.restoreLayout(*this);
    showPage(enumNamed<PageId>(settings.value("page").toString().toStdString())
                 .value_or(PageId::Overview));
}

MainWindow::~MainWindow() {
    delete centralWidget(); // The pages refer to this class's members.
    delete tray_;
}

void MainWindow::addPages() {
    const auto add = [this](QWidget* page, const QString& title) {
        const char* name = namesOf(PageId{}).at(static_cast<std::size_t>(pages_->count()));
        page->setObjectName(QLatin1String(name) + QStringLiteral("-page"));
        pages_->addWidget(scrollable(page));
        return sidebar_->addPage(name, title);
    };
    auto* overview = new OverviewPage(session_, actions_);
    auto* workloads = new WorkloadsPage(session_, actions_);
    add(overview, tr("Overview"));
    add(new CorePage(session_), tr("Core"));
    SidebarButton* intruders = add(new IntrudersPage(session_, actions_), tr("Intruders"));
    add(workloads, tr("Workloads"));
    add(new LabPage(session_), tr("Lab"));

    connect(sidebar_, &Sidebar::pageChosen, pages_, &QStackedWidget::setCurrentIndex);
    connect(&session_, &Session::intrudersChanged, intruders, [this, intruders] {
        QSet<QString> groups;
        for (const Intruder& intruder : session_.intruders().intruders) {
            groups << IntruderModel::groupOf(intruder);
        }
        intruders->setBadge(groups.isEmpty() ? QString()
                                             : shortCountText(static_cast<double>(groups.size())));
    });
    connect(overview, &OverviewPage::workloadWanted, this, [this] { showPage(PageId::Workloads); });
    connect(&workloads->rules(), &RulesCard::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::restartWanted, this,
            [this, workloads](const QString& name, const QString& program) {
                showPage(PageId::Workloads);
                workloads->offerToStart(program);
                notices_->showNews(tr("%1 has ended. To let it in, start it from here.").arg(name));
            });
}

void MainWindow::showPage(PageId page) {
    sidebar_->setCurrent(static_cast<int>(page));
}

void MainWindow::rememberLayout() {
    settings_.saveLayout(*this);
    settings_.set(
        {{"page", namesOf(PageId{}).at(static_cast<std::size_t>(pages_->currentIndex()))}});
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
    rememberLayout();
    if (!tray_->isVisible() || !QSystemTrayIcon::isSystemTrayAvailable()) {
        Q_EMIT quitWanted();
    }
}

} // namespace coreshield
