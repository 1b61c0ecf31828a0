#include "gui/app/replay_window.h"

#include "gui/app/main_menu.h"
#include "gui/app/recording_controller.h"
#include "gui/pages/hypervisor_page.h"
#include "gui/pages/lab_results.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/comparison_dialog.h"
#include "gui/widgets/exporting.h"
#include "recording/report/report.h"

#include <QComboBox>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

namespace {

recording::Recording watched(recording::Recording file, const BackgroundJob::Report& report) {
    file.setProgress(report);
    return file;
}

} // namespace

void ReplayWindow::open(BackgroundJob& job, const Path& file,
                        const std::function<void(Replay::Overview)>& done) {
    const auto read = std::make_shared<std::optional<Replay::Overview>>();
    job.run(
        tr("Opening the recording…"),
        [=](const auto& report, const auto&) { read->emplace(file, report); },
        [=] { done(std::move(read->value())); });
}

ReplayWindow::ReplayWindow(Replay::Overview overview, Appearance* appearance, Settings* settings)
    : replay_(std::move(overview)), caveats_(new Banner("notice", theme::caution)),
      failure_(new Banner("failure", theme::otherTasks)),
      news_(new Banner("news", theme::workload)) {
    auto* menu = new MainMenu(this);
    if (appearance != nullptr && settings != nullptr) {
        menu->addAppearance(*appearance, *settings);
    }
    menu->addFullScreen();
    addAction(menu->addAction(tr("&Close"), Qt::CTRL | Qt::Key_W, this, &QWidget::close));
    menu->addHelp();
    arrange(menu, {makeHeader(), failure_, news_, caveats_});
    addPagesOf(replay_, nullptr);
    if (HypervisorPage::hasFiguresIn(replay_.timeline())) {
        addPage(PageId::Hypervisor, new HypervisorPage(replay_, nullptr), tr("Hypervisor"));
    }
    if (const auto& findings = replay_.lab()) {
        auto* results = new LabResults;
        results->setFindings(*findings, LabResults::Stage::Complete);
        addPage(PageId::Lab, results, tr("Lab"));
    }
    orderFocus();

    connect(&job_, &BackgroundJob::failed, this,
            [this](const Error& error) { failure_->setNotice(qt(error.what()), tr("Dismiss")); });
    connect(menu, &MainMenu::quitWanted, this, &ReplayWindow::quitWanted);
    connect(failure_, &Banner::actionClicked, this, [this] { failure_->setNotice({}); });
    connect(news_, &Banner::actionClicked, this, [this] { news_->setNotice({}); });
    connect(&replay_, &Replay::refined, this, &ReplayWindow::showCaveats);
    // Qt takes "[*]" in a title for a placeholder, unless it is doubled.
    setWindowTitle(
        tr("%1 – Core Shield")
            .arg(qt(printable(recording().file().filename().native())).replace("[*]", "[*][*]")));
    showCaveats();
    showPage(has(PageId::Lab) ? PageId::Lab : PageId::Core);
}

ReplayWindow::~ReplayWindow() {
    delete centralWidget(); // The pages refer to this class's members.
}

QWidget* ReplayWindow::makeHeader() {
    const recording::Recording& recording = replay_.recording();
    const recording::Header& about = recording.header();
    auto* cpus = new QComboBox;
    theme::identify(cpus, "cpus", tr("Selected CPUs"));
    cpus->addItem(fontMetrics().elidedText(cpusText(about.cpus), Qt::ElideRight, 160));
    for (const Cpu cpu : about.cpus.size() > 1 ? about.cpus.list() : std::vector<Cpu>{}) {
        cpus->addItem(cpusText({cpu}), cpu);
    }
    connect(cpus, &QComboBox::currentIndexChanged, this, [this, cpus, all = about.cpus](int index) {
        select(index == 0 ? all : CpuSet{cpus->currentData().toUInt()});
    });
    connect(&job_, &BackgroundJob::cancelled, cpus, [this, cpus] {
        const QSignalBlocker quiet(cpus);
        cpus->setCurrentIndex(std::max(
            replay_.selection().size() == 1 ? cpus->findData(replay_.selection().list()[0]) : 0,
            0));
    });

    constexpr int longestText = 400;
    const QString when =
        qt(recording.dateOf(recording.whole().fromNs) + " · " + about.machine.text());
    const QString title =
        qt(about.label.empty() ? printable(recording.file().filename().native()) : about.label);
    QLabel* label = theme::paragraph(theme::Text::Body, title.left(longestText), "label");
    QLabel* origin = theme::paragraph(theme::Text::Secondary, when.left(longestText), "origin");
    origin->setTextInteractionFlags(Qt::TextSelectableByMouse);
    theme::showOnlyIfRoomy(origin);

    QPushButton* compare =
        theme::button("compare", tr("Co&mpare…"),
                      tr("Sets two of its ranges, or it and a later recording, side by side."));
    QPushButton* report =
        theme::button("report", tr("&Report…"),
                      tr("Saves all of it as a web page, a table or a trace for Perfetto."));
    auto* choices = new QMenu(compare);
    choices->setObjectName("comparisons");
    offerComparisons(*choices);
    connect(compare, &QPushButton::clicked, choices, [compare, choices] {
        choices->actions().size() > 1
            ? choices->popup(compare->mapToGlobal(compare->rect().bottomLeft()))
            : choices->actions().first()->trigger();
    });
    connect(report, &QPushButton::clicked, this, &ReplayWindow::askAndExport);
    QBoxLayout* row = theme::row(
        {theme::label(theme::Text::Title, tr("Recording")), cpus, {label, 1}, compare, report});
    row->setSpacing(theme::spacing);
    row->addStrut(fontMetrics().height() * 3);
    auto* header = new QWidget;
    theme::fill(header, theme::column({row, origin}), {2, 0, 0, 0})->setSpacing(0);
    return header;
}

void ReplayWindow::showCaveats() {
    const recording::Recording& file = replay_.recording();
    const auto lines = caveatsOf(file, file.whole(), replay_.changeHistory(), replay_.lostEvents());
    caveats_->setNotice(qtList(lines).join(u'\n'));
}

void ReplayWindow::select(const CpuSet& cpus) {
    const auto read = std::make_shared<std::optional<Replay::Overview>>();
    job_.run(
        tr("Reading %1…").arg(cpusText(cpus)),
        [read, cpus, file = replay_.recording()](const auto& report, const auto&) {
            read->emplace(watched(file, report), cpus);
        },
        [this, read] { replay_.show(std::move(read->value())); });
}

void ReplayWindow::askAndExport() {
    const auto write = [this](const QString& name, qsizetype type) {
        report::Format format =
            std::array{report::pageFormat, report::csvFormat, report::traceFormat}.at(
                static_cast<std::size_t>(type));
        format.file = confirmedFormat;
        const auto job = [=, file = replay_.recording()](const auto& progress,
                                                         const std::stop_token& stop) {
            const auto isCancelled = [&] { return stop.stop_requested(); };
            report::save({watched(file, progress), {{}, file.whole()}, isCancelled},
                         {{name.toStdString(), format}}, isCancelled, [](std::string_view) {});
        };
        failure_->setNotice({});
        news_->setNotice({});
        job_.run(tr("Writing the report…"), job,
                 [this, name] { news_->setNotice(tr("Saved %1.").arg(name), tr("Dismiss")); });
    };
    askToSave(this, tr("Report"), qt(replay_.recording().file().stem()),
              {tr("Web page") + " (*.html)", tr("Table") + " (*.csv)",
               tr("Trace for Perfetto") + " (*.json)"},
              OutputFormat::Earlier::Replaced, write);
}

void ReplayWindow::offerComparisons(QMenu& menu) {
    constexpr std::uint64_t shortestNs = 3'000'000'000; // Less is a change under way.
    constexpr std::size_t mostOffered = 10;
    auto sections =
        recording::Section::between(replay_.changeHistory().markers, replay_.recording());
    std::erase_if(sections, [](const recording::Section& each) {
        return each.range.lengthNs() < shortestNs;
    });
    const auto nameOf = [this](const recording::Section& section) {
        return fontMetrics()
            .elidedText(qt(section.name), Qt::ElideRight, 240)
            .replace(u'&', QStringLiteral("&&"));
    };
    for (std::size_t index = 1; index < std::min(sections.size(), mostOffered + 1); ++index) {
        menu.addAction(tr("%1 and %2").arg(nameOf(sections[index - 1]), nameOf(sections[index])),
                       this, [this, before = sections[index - 1], after = sections[index]] {
                           compare(before, {}, after);
                       });
    }
    if (sections.size() > mostOffered + 1) {
        menu.addAction(tr("%1 more pairs: use core-shieldctl compare")
                           .arg(sections.size() - mostOffered - 1))
            ->setEnabled(false);
    }
    menu.addAction(tr("This recording and a &later one…"), this, [this] {
        askToOpen(this, tr("The later recording"), {RecordingController::fileFilter()},
                  [this](const QString& name) {
                      compare({{}, replay_.recording().whole()}, name.toStdString());
                  });
    });
}

void ReplayWindow::compare(const recording::Section& before, const Path& other,
                           const recording::Section& after) {
    const auto found = std::make_shared<ComparisonDialog::Content>();
    const auto job = [=, file = replay_.recording()](const auto& progress,
                                                     const std::stop_token& stop) {
        const auto isCancelled = [&] { return stop.stop_requested(); };
        const auto later =
            other.empty() ? watched(file, progress) : recording::Recording(other, progress);
        *found = ComparisonDialog::Content::of(
            {watched(file, progress), before, isCancelled},
            {later, other.empty() ? after : recording::Section{{}, later.whole()}, isCancelled});
    };
    failure_->setNotice({});
    job_.run(tr("Comparing…"), job,
             [this, found] { (new ComparisonDialog(*found, this))->open(); });
}

} // namespace coreshield
