#include "gui/main_window.h"

#include "common/allowance.h"
#include "gui/models/intruder_model.h"
#include "gui/models/task_model.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/core_list.h"
#include "gui/widgets/event_banner.h"
#include "gui/widgets/figures_row.h"
#include "gui/widgets/intruder_card.h"
#include "gui/widgets/protection_bar.h"
#include "gui/widgets/rate_chart.h"
#include "gui/widgets/table_card.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>
#include <QTimer>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

constexpr int spacing = 10;

} // namespace

MainWindow::MainWindow(const Machine& machine, const CpuSet& cpus, Pid workload)
    : machine_(machine), cores_(new CoreList(machine, cpus)), protection_(new ProtectionBar),
      failure_(new Banner(theme::otherTasks)), notice_(new Banner(theme::caution)),
      events_(new EventBanner), advice_(new Banner(theme::hardIrqs)), figures_(new FiguresRow),
      taskModel_(new TaskModel(this)), intruders_(new IntruderCard(new IntruderModel(this))),
      workloadButton_(new QPushButton) {
    failure_->setObjectName("failure");
    notice_->setObjectName("notice");
    events_->setObjectName("events");
    advice_->setObjectName("advice");
    workloadButton_->setObjectName("workload");

    auto* page = new QVBoxLayout;
    page->setSpacing(spacing);
    page->addWidget(protection_);
    page->addWidget(failure_);
    page->addWidget(notice_);
    page->addWidget(events_);
    page->addWidget(advice_);
    page->addWidget(figures_);
    page->addLayout(makeCharts(), 2);
    page->addLayout(makeTables(), 3);

    setCentralWidget(new QWidget);
    auto* layout = new QHBoxLayout(centralWidget());
    layout->setContentsMargins(12, 12, 12, 12);
    layout->setSpacing(spacing);
    layout->addWidget(cores_);
    layout->addLayout(page, 1);
    setWindowTitle(tr("Core Shield"));
    resize(1280, 720);

    connectParts();
    setWorkload(workload, workload != 0 ? qt(requireProcess(workload)) : QString());
}

QBoxLayout* MainWindow::makeCharts() {
    charts_ = {new RateChart(tr("Hard IRQs"), theme::hardIrqs),
               new RateChart(tr("Soft IRQs"), theme::softIrqs),
               new RateChart(tr("Context switches"), theme::otherTasks)};
    auto* row = new QHBoxLayout;
    for (RateChart* chart : charts_) {
        row->addWidget(chart, 1);
    }
    return row;
}

QBoxLayout* MainWindow::makeTables() {
    tasks_ = new TableCard(tr("Who ran here"), taskModel_,
                           {tr("Workload"), "4194304", "999,999", "99.9 ms", "100.00%__"},
                           TaskModel::Share);
    tasks_->setObjectName("tasks");
    tasks_->header().addWidget(workloadButton_);
    intruders_->setObjectName("intruders");
    auto* row = new QHBoxLayout;
    row->addWidget(tasks_, 1);
    row->addWidget(intruders_, 1);
    return row;
}

void MainWindow::connectParts() {
    connect(&link_, &HelperLink::sampled, this, &MainWindow::onSample);
    connect(&link_, &HelperLink::statusChanged, this, &MainWindow::onStatus);
    connect(&link_, &HelperLink::linkChanged, this, &MainWindow::onLink);
    connect(&link_, &HelperLink::changeFinished, this, &MainWindow::onChangeFinished);
    connect(&link_, &HelperLink::intrudersChanged, intruders_, &IntruderCard::apply);
    connect(&flow_, &ProtectFlow::requested, this, &MainWindow::beginChange);
    connect(&flow_, &ProtectFlow::failed, this, &MainWindow::showFailure);
    connect(intruders_, &IntruderCard::allowClicked, this, &MainWindow::allow);
    connect(advice_, &Banner::actionClicked, this, [this] {
        QGuiApplication::clipboard()->setText(runLine_);
        advice_->setNotice({});
    });

    // A workload picked for other CPUs would be moved to these by the next Protect.
    connect(cores_, &CoreList::selectionChanged, this, [this] {
        history_ = {};
        setWorkload(0, {});
    });
    connect(tasks_, &TableCard::selectionChanged, this, &MainWindow::showWorkloadButton);
    connect(tasks_, &TableCard::activated, workloadButton_, &QPushButton::click);
    connect(workloadButton_, &QPushButton::clicked, this, &MainWindow::toggleWorkload);
    connect(notice_, &Banner::actionClicked, this, [this] {
        notice_->setEnabled(false); // Until the answer comes.
        watch(Prompt::IfNeeded);
    });
    connect(failure_, &Banner::actionClicked, this, [this] { failure_->setNotice({}); });
    connect(protection_, &ProtectionBar::protectClicked, this,
            [this] { protect(ProtectFlow::Ask::IfNeeded); });
    connect(protection_, &ProtectionBar::previewClicked, this,
            [this] { protect(ProtectFlow::Ask::Always); });
    connect(protection_, &ProtectionBar::releaseClicked, this, [this](const CpuSet& cpus) {
        beginChange();
        link_.release(cpus);
    });

    auto* totalsTimer = new QTimer(this); // Figures that change faster cannot be read.
    connect(totalsTimer, &QTimer::timeout, this, &MainWindow::showTotals);
    totalsTimer->start(500ms);
}

void MainWindow::watch(Prompt prompt) {
    link_.watch(cores_->selection(), workload_, prompt);
}

void MainWindow::setWorkload(Pid pid, const QString& name) {
    workload_ = pid;
    workloadName_ = name;
    history_.restartTotals();
    watch(Prompt::Never);
    showCharts();
    showTotals();
    showProtection();
}

const TaskUsage* MainWindow::selectedProgram() const {
    const int row = tasks_->selectedRow();
    const TaskUsage* task = row >= 0 ? &taskModel_->rowAt(row) : nullptr;
    return task != nullptr && !task->kernel && task->pid != 0 && task->pid != workload_ ? task
                                                                                        : nullptr;
}

void MainWindow::toggleWorkload() {
    const TaskUsage* task = selectedProgram();
    setWorkload(task != nullptr ? task->pid : 0, task != nullptr ? qt(task->name) : QString());
}

void MainWindow::beginChange() {
    busy_ = true;
    failure_->setNotice({});
    advice_->setNotice({});
    showProtection();
}

void MainWindow::protect(ProtectFlow::Ask ask) {
    flow_.start(machine_.wholeCores(cores_->selection()), workload_, ask);
}

void MainWindow::allow(const Intruder& intruder) {
    const auto allowance = attempt([&] { return Allowance::of(intruder, status_); });
    if (const Error* error = allowance.error()) {
        showFailure(*error);
    } else if (const auto& running = allowance.value().running) {
        beginChange();
        link_.admit(*running);
    } else {
        runLine_ = qt(allowance.value().runLine);
        advice_->setNotice(tr("%1 has ended. To start it on the protected CPUs: %2")
                               .arg(qt(intruder.targetName), runLine_),
                           tr("&Copy command"));
    }
}

void MainWindow::showFailure(const Error& error) {
    failure_->setNotice(qt(error.what()), tr("Dismiss"));
}

void MainWindow::onSample(const Sample& sample) {
    const auto selection = cores_->selection().list();
    if (std::ranges::equal(sample.cpus, selection, {}, &CpuSample::cpu)) { // Or it was under way.
        history_.add(sample);
        showCharts();
    }
}

void MainWindow::onStatus(const Status& status) {
    if (status.stateOf(cores_->selection()) != status_.stateOf(cores_->selection())) {
        history_.restartTotals(); // Do not mix before with after.
    }
    status_ = status;
    cores_->setStatus(status);
    events_->setEvents(status.events);
    showProtection();
    showNotices();
}

void MainWindow::onLink(const std::optional<Error>& whyNot) {
    notice_->setEnabled(true);
    if (whyNot && whyNot->kind() == ErrorKind::InvalidArgument && workload_ != 0) {
        showFailure(*whyNot);
        setWorkload(0, {});
        return;
    }
    whyNoEbpf_ = whyNot;
    showProtection();
    showNotices();
}

void MainWindow::onChangeFinished(const std::optional<Error>& failure) {
    busy_ = false;
    history_.restartTotals(); // The workload was off the core for a moment.
    if (failure) {
        showFailure(*failure);
    }
    if (whyNoEbpf_ && whyNoEbpf_->isAboutAuthorization()) {
        watch(Prompt::Never); // The password for protecting covers watching too.
    }
    showProtection();
}

void MainWindow::showCharts() {
    const bool hasSamples = history_.current(History::Rate::HardIrqs).has_value();
    const QString placeholder =
        hasSamples ? tr("This kernel's /proc has no count per CPU.") : tr("Waiting for samples…");
    for (const auto rate :
         {History::Rate::HardIrqs, History::Rate::SoftIrqs, History::Rate::Switches}) {
        charts_.at(static_cast<std::size_t>(rate))
            ->setSeries(history_.series(rate), history_.current(rate), placeholder);
    }
}

void MainWindow::showTotals() {
    const CpuSample total = history_.total();
    const auto seconds =
        std::max(1s, std::chrono::round<std::chrono::seconds>(history_.totalCovers()));
    const QString why = whyNoEbpf_ ? tr("/proc has no times or tasks. They need the helper's eBPF.")
                                   : tr("Waiting for samples…");
    figures_->setTotal(total, tr("in the last %1 s").arg(seconds.count()), why);
    if (total.intervalNs > 0 || !history_.current(History::Rate::HardIrqs)) {
        taskModel_->show(total); // Not between two totals, which would drop the selection.
    }
    tasks_->setPlaceholder(
        total.time ? tr("No task ran here in the last %1 s.").arg(seconds.count()) : why);
    showWorkloadButton();
    showNotices();
}

void MainWindow::showWorkloadButton() {
    const bool canPick = selectedProgram() != nullptr;
    workloadButton_->setText(canPick || workload_ == 0 ? tr("Use as &workload")
                                                       : tr("Forget &workload"));
    workloadButton_->setEnabled(canPick || workload_ != 0);
    workloadButton_->setToolTip(tr("Select a program to measure its ownership and stolen time."));
}

void MainWindow::showProtection() {
    QString obstacle;
    if (whyNoEbpf_ && whyNoEbpf_->kind() == ErrorKind::NoHelper) {
        obstacle = tr("Protecting a core needs the helper.");
    } else if (const Note* why = status_.whyUnavailable(feature::protection)) {
        obstacle = qt(why->text());
    }
    protection_->setSituation({cores_->selection(), machine_.wholeCores(cores_->selection()),
                               status_, workloadName_, obstacle, busy_});

    if (const Note* why = status_.whyUnavailable(feature::shield)) {
        intruders_->setPlaceholder(qt(why->text()));
    } else if (status_.cpus.empty()) {
        intruders_->setPlaceholder(
            tr("Programs that try to get onto a protected core appear here."));
    } else if (whyNoEbpf_ && whyNoEbpf_->kind() != ErrorKind::Unsupported) {
        intruders_->setPlaceholder(tr("The list comes from the helper, which is not connected."));
    } else {
        intruders_->setPlaceholder(tr("None so far. To see one, run: taskset -c %1 true")
                                       .arg(status_.cpus.list().front()));
    }
}

void MainWindow::showNotices() {
    QStringList lines;
    if (whyNoEbpf_) {
        lines << tr("Showing counts from /proc, without tasks, times or ownership. %1")
                     .arg(qt(whyNoEbpf_->what()));
    }
    for (const Note& note : status_.unavailable) {
        if (note.id == feature::interruptSource || note.id == feature::rules) {
            lines << qt(note.text());
        }
    }
    if (history_.lostEvents() > 0) {
        lines << tr("%1 events were lost, so some figures are too low.")
                     .arg(countText(history_.lostEvents()));
    }
    const bool canUnlock = whyNoEbpf_ && whyNoEbpf_->isAboutAuthorization();
    notice_->setNotice(lines.join(u'\n'), canUnlock ? tr("&Unlock…") : QString());
}

} // namespace coreshield
