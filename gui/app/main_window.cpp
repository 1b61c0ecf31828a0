#include "gui/app/main_window.h"

#include "base/fields.h"
#include "gui/app/header_bar.h"
#include "gui/app/main_menu.h"
#include "gui/app/notices.h"
#include "gui/app/tray.h"
#include "gui/pages/bench_dialog.h"
#include "gui/pages/doctor_page.h"
#include "gui/pages/hypervisor_page.h"
#include "gui/pages/lab_page.h"
#include "gui/pages/overview_page.h"
#include "gui/pages/rules_card.h"
#include "gui/pages/workloads_page.h"
#include "gui/style/format.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/sidebar.h"

namespace coreshield {

MainWindow::MainWindow(Session& session, Appearance& appearance, Settings& settings)
    : session_(session), settings_(settings), actions_(session, this), recordings_(session, this),
      notifier_(session, *this), tray_(new Tray(session, actions_, *this)),
      notices_(new Notices(session)) {
    auto* menu = new MainMenu(this);
    menu->addAppearance(appearance, settings);
    menu->addFullScreen();
    menu->addSwitches(notifier_, *tray_, settings);
    menu->addHelp();
    auto* header = new HeaderBar(session, actions_);
    arrange(menu, {header, notices_});
    addPages();
    addBenchmark();
    addRecordingTools();
    orderFocus();

    connect(header, &HeaderBar::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::began, notices_, &Notices::clear);
    connect(&actions_, &Actions::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::succeeded, notices_, &Notices::showNews);
    connect(menu, &MainMenu::quitWanted, this, &MainWindow::quitWanted);
    connect(tray_, &Tray::quitWanted, this, &MainWindow::quitWanted);
    connect(&recordings_, &RecordingController::quitWanted, this, &MainWindow::quitWanted);

    setWindowTitle(tr("Core Shield"));
    settings.restoreLayout(*this);
    showPage(enumNamed<PageId>(settings.value("page").toString().toStdString())
                 .value_or(PageId::Overview));
}

MainWindow::~MainWindow() {
    delete centralWidget(); // The pages refer to this class's members.
    delete benchmark_;
    delete tray_;
}

void MainWindow::addPages() {
    auto* overview = new OverviewPage(session_, actions_);
    auto* workloads = new WorkloadsPage(session_, actions_);
    addPage(PageId::Overview, overview, tr("Overview"));
    addPagesOf(session_, &actions_);
    addPage(PageId::Workloads, workloads, tr("Workloads"));
    addPage(PageId::Lab, new LabPage(session_), tr("Lab"));
    auto* doctor = new DoctorPage(session_, actions_);
    addPage(PageId::Doctor, doctor, tr("Doctor"));
    addPage(PageId::Hypervisor, new HypervisorPage(session_, &actions_), tr("Hypervisor"));

    connect(overview, &OverviewPage::workloadWanted, this, [this] { showPage(PageId::Workloads); });
    connect(doctor, &DoctorPage::failed, notices_, &Notices::showFailure);
    connect(&workloads->rules(), &RulesCard::failed, notices_, &Notices::showFailure);
    connect(&actions_, &Actions::restartWanted, this,
            [this, workloads](const QString& name, const QString& program) {
                showPage(PageId::Workloads);
                workloads->offerToStart(program);
                notices_->showNews(tr("%1 has ended. To let it in, start it from here.").arg(name));
            });
}

void MainWindow::addBenchmark() {
    connect(sidebar().addTool("benchmark", tr("Benchmark…"), Qt::CTRL | Qt::Key_B),
            &SidebarButton::clicked, this, [this] {
                benchmark_ = benchmark_ != nullptr ? benchmark_ : new BenchDialog(session_, this);
                benchmark_->show();
                benchmark_->activateWindow();
            });
}

void MainWindow::addRecordingTools() {
    SidebarButton* record = sidebar().addTool("record", tr("Record…"), Qt::CTRL | Qt::Key_R);
    connect(record, &SidebarButton::clicked, &recordings_, &RecordingController::toggle);
    connect(sidebar().addTool("open", tr("Open…"), QKeySequence::Open), &SidebarButton::clicked,
            &recordings_, &RecordingController::askAndOpen);
    connect(findChild<LabPage*>(), &LabPage::replayWanted, &recordings_,
            [this](const Path& file) { recordings_.open(file); });
    connect(&recordings_, &RecordingController::failed, notices_, &Notices::showFailure);
    connect(&recordings_, &RecordingController::succeeded, notices_, &Notices::showNews);
    connect(&recordings_, &RecordingController::changed, this, &MainWindow::setPace);
    connect(&recordings_, &RecordingController::changed, record, [this, record] {
        const auto seconds = recordings_.secondsRecorded();
        const auto whole = static_cast<int>(seconds.value_or(0));
        record->setText(seconds ? tr("Stop") : tr("Record…"));
        record->setLit(seconds.has_value());
        record->setBadge(seconds ? QString::asprintf("%d:%02d", whole / 60, whole % 60)
                                 : QString());
    });
}

void MainWindow::rememberLayout() {
    QVariantMap layout = Settings::layoutOf(*this);
    layout["page"] = qt(std::string(nameOf(currentPage())));
    settings_.set(layout);
}

void MainWindow::finish() {
    rememberLayout();
    if (const auto failure = recordings_.finish()) {
        throw Error(*failure);
    }
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
    rememberLayout();
    if (!tray_->isVisible() || !QSystemTrayIcon::isSystemTrayAvailable()) {
        Q_EMIT quitWanted();
    }
}

void MainWindow::showEvent(QShowEvent* /*event*/) {
    isShown_ = true;
    setPace();
}

void MainWindow::hideEvent(QHideEvent* /*event*/) {
    isShown_ = false;
    setPace();
}

/// A recording can end at any moment, and must have every sample until then.
void MainWindow::setPace() {
    session_.setInBackground(!isShown_ && !recordings_.secondsRecorded());
}

} // namespace coreshield
