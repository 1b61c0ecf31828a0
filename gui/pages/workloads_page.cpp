#include "gui/pages/workloads_page.h"

#include "gui/actions.h"
#include "gui/command_words.h"
#include "gui/desktop/settings.h"
#include "gui/models/program_model.h"
#include "gui/pages/rules_card.h"
#include "gui/widgets/browse_button.h"
#include "gui/widgets/text_pane.h"
#include "gui/wording.h"

#include <QAbstractItemView>
#include <QCheckBox>
#include <QComboBox>
#include <QFile>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <unistd.h>

namespace coreshield {

WorkloadsPage::WorkloadsPage(Session& session, Actions& actions)
    : Page(session), actions_(actions), model_(new ProgramModel),
      table_(new TableCard(tr("Pick a running program"), "programs", model_, ProgramModel::Load)),
      onlyMine_(new QCheckBox(tr("Only &mine"))), thread_(new QComboBox),
      put_(theme::button("put", {},
                         tr("Its future children follow it. Release moves them all back."))),
      command_(new QLineEdit), start_(theme::button("start", {})),
      admitted_(new TextPane("admitted", tr("On protected CPUs now"))),
      rules_(new RulesCard(session)) {
    addPicker();
    auto* admittedCard = new Card(tr("On protected CPUs now"));
    admittedCard->body().addWidget(admitted_, 1);

    auto* side = new QVBoxLayout;
    side->addWidget(makeLauncher());
    side->addWidget(admittedCard, 1);
    side->addWidget(rules_, 3);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(theme::spacing);
    layout->addWidget(table_, 6);
    layout->addLayout(side, 5);

    connect(&session.surveyor(), &Surveyor::listed, this,
            [this](const std::vector<Program>& programs) {
                programs_ = programs;
                showPrograms();
            });
}

void WorkloadsPage::addPicker() {
    onlyMine_->setObjectName("only-mine");
    onlyMine_->setChecked(true);
    Settings::remember(onlyMine_);
    thread_->setObjectName("thread");
    thread_->setAccessibleName(tr("The whole process, or one thread"));
    thread_->setToolTip(tr("One thread alone can have the core, while the others stay off it."));
    thread_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    table_->addSearch(tr("Search by program, user or PID (Ctrl+F)"));
    table_->header().addWidget(onlyMine_);
    table_->setPlaceholder(tr("Reading the list of programs…"));
    auto* row = new QHBoxLayout;
    row->addWidget(thread_, 1);
    row->addWidget(put_);
    table_->body().addLayout(row);
    showThreads();

    connect(onlyMine_, &QCheckBox::toggled, this, &WorkloadsPage::showPrograms);
    connect(table_, &TableCard::selectionChanged, this, [this] {
        thread_->setCurrentIndex(0);
        showThreads();
        refresh();
    });
    connect(table_, &TableCard::activated, put_, &QPushButton::click);
    connect(put_, &QPushButton::clicked, this, &WorkloadsPage::put);
}

Card* WorkloadsPage::makeLauncher() {
    command_->setObjectName("command");
    command_->setAccessibleName(tr("Command to start"));
    command_->setPlaceholderText(tr("Command and arguments"));
    auto* line = new QHBoxLayout;
    line->addWidget(command_, 1);
    line->addWidget(browseButton([this](const QString& file) { offerToStart(file); }));
    QPushButton* spinner = theme::button("try-spinner", tr("Fill in a &test load"),
                                         tr("A loop that keeps one CPU busy for two minutes."));
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(spinner);
    buttons->addStretch();
    buttons->addWidget(start_);

    auto* card = new Card(tr("Or start one"));
    card->header().addStrut(start_->sizeHint().height());
    card->body().addLayout(line);
    card->body().addLayout(buttons);
    connect(spinner, &QPushButton::clicked, this, [this] {
        const QString beside =
            QCoreApplication::applicationDirPath() + QStringLiteral("/core-shieldctl");
        offerToStart(QFile::exists(beside) ? beside : QStringLiteral("core-shieldctl"));
        command_->insert(QStringLiteral("spin --duration 120"));
    });
    connect(command_, &QLineEdit::textChanged, this, &WorkloadsPage::refresh);
    connect(command_, &QLineEdit::returnPressed, start_, &QPushButton::click);
    connect(start_, &QPushButton::clicked, this, [this] { actions_.launch(command_->text()); });
    return card;
}

void WorkloadsPage::offerToStart(const QString& program) {
    command_->setText(program.isEmpty() ? program : quotedWord(program) + u' ');
    command_->setFocus();
}

void WorkloadsPage::showEvent(QShowEvent* event) {
    session().surveyor().wantPrograms(true);
    Page::showEvent(event);
}

void WorkloadsPage::hideEvent(QHideEvent* /*event*/) {
    session().surveyor().wantPrograms(false);
}

void WorkloadsPage::refresh() {
    const QString cpus = cpusText(session().selection());
    const bool isOpen = !session().status().cpus.includes(session().selection());
    const bool canAct =
        session().activity() == Session::Activity::None && session().obstacle().isEmpty();
    put_->setText((isOpen ? tr("Protect %1 and m&ove it there") : tr("M&ove it to %1")).arg(cpus));
    start_->setText((isOpen ? tr("Protect %1 and &start") : tr("&Start on %1")).arg(cpus));
    theme::setAvailable(*put_, canAct && selected() != nullptr);
    theme::setAvailable(*start_, canAct && !command_->text().trimmed().isEmpty());
    theme::makePrimary(*put_);
    theme::makePrimary(*start_);
    showAdmitted();
}

void WorkloadsPage::showPrograms() {
    std::vector<Program> shown = programs_;
    std::erase_if(shown, [this](const Program& each) {
        return onlyMine_->isChecked() && each.uid != getuid();
    });
    model_->show(shown);
    table_->setPlaceholder(tr("No other program of yours runs. Start one, or untick “Only mine”."));
    if (!thread_->view()->isVisible()) {
        showThreads();
    }
}

const Program* WorkloadsPage::selected() const {
    const int row = table_->selectedRow();
    return row >= 0 ? &model_->rowAt(row) : nullptr;
}

void WorkloadsPage::showThreads() {
    const Program* program = selected();
    const QVariant chosen = thread_->currentData();
    const QString chosenText = thread_->currentText();
    thread_->clear();
    thread_->addItem(program != nullptr ? tr("The whole process") : tr("Select a program above"),
                     0U);
    for (const ThreadId thread : program != nullptr && program->stat.threads > 1
                                     ? threadsOf(program->pid)
                                     : std::vector<ThreadId>{}) {
        if (const auto stat = TaskStat::read(thread)) {
            thread_->addItem(
                tr("Only thread %1 (%2)").arg(qt(stat->name), QString::number(thread.tid)),
                thread.tid);
        }
    }
    // A thread that has ended stays the choice: falling back to the whole process would move more.
    if (chosen.toUInt() != 0 && thread_->findData(chosen) < 0) {
        thread_->addItem(chosenText, chosen);
    }
    thread_->setCurrentIndex(std::max(thread_->findData(chosen), 0));
    thread_->setEnabled(thread_->count() > 1);
}

void WorkloadsPage::showAdmitted() {
    QList<TextPane::Paragraph> lines;
    for (const ProtectionStatus& protection : session().status().protections) {
        QStringList names;
        for (const AdmittedProcess& each : protection.admitted) {
            names << (each.tid != 0
                          ? tr("%1 (thread %2)").arg(qt(each.name), QString::number(each.tid))
                          : tr("%1 (PID %2)").arg(qt(each.name), QString::number(each.pid)));
        }
        const QString none =
            session().whyNoEbpf() ? tr("only the helper can tell") : tr("nothing yet");
        lines.append(
            {theme::Text::Body, tr("%1: %2").arg(cpusText(protection.cpus),
                                                 names.isEmpty() ? none : listText(names, 50))});
    }
    if (!session().obstacle().isEmpty()) {
        lines.append({theme::Text::Secondary,
                      tr("No program can be moved or started. %1").arg(session().obstacle())});
    } else if (lines.isEmpty()) {
        lines.append(
            {theme::Text::Secondary, tr("Nothing is protected. Pick or start a program, and the "
                                        "core is protected for it in the same step.")});
    }
    admitted_->setParagraphs(lines);
}

void WorkloadsPage::put() {
    const Program* program = selected();
    if (program != nullptr) {
        const Pid tid = thread_->currentData().toUInt();
        const auto stat = tid != 0 ? TaskStat::read({program->pid, tid}) : std::nullopt;
        actions_.put({program->pid, tid}, qt(stat.value_or(program->stat).name));
    }
}

} // namespace coreshield
