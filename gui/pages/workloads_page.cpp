#include "gui/pages/workloads_page.h"

#include "gui/models/command_line.h"
#include "gui/models/program_model.h"
#include "gui/pages/answer_card.h"
#include "gui/pages/output_card.h"
#include "gui/pages/rules_card.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/browse_button.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/text_pane.h"

#include <QAbstractItemView>
#include <QCheckBox>
#include <QComboBox>
#include <QFile>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <unistd.h>

namespace coreshield {
namespace {

QString wholeOf(const ProgramGroup& group) {
    if (!group.tenant) {
        return WorkloadsPage::tr("The whole process");
    }
    return group.tenant->kind == WorkloadName::Kind::Vm
               ? WorkloadsPage::tr("Each vCPU, on a CPU of its own")
               : WorkloadsPage::tr("All of it, with every process");
}

} // namespace

WorkloadsPage::WorkloadsPage(Session& session, Actions& actions)
    : Page(session), actions_(actions), model_(new ProgramModel),
      table_(new TableCard(tr("Pick a running program"), "programs", model_, ProgramModel::Load)),
      onlyMine_(rememberedCheckBox("only-mine", tr("Only &mine"))),
      grouped_(rememberedCheckBox("group-programs", tr("Gro&up"),
                                  tr("One row for each app, service, container and VM."))),
      part_(new QComboBox),
      put_(theme::button(
          "put", {}, tr("It keeps its limits and its place, and its future children follow it."))),
      command_(new QLineEdit), start_(theme::button("start", {})),
      admitted_(new TextPane("admitted", tr("On protected CPUs now"))),
      withdraw_(theme::button("withdraw", tr("&Withdraw"),
                              tr("Takes a workload off its CPUs, which stay protected."))),
      rules_(new RulesCard(session)), answer_(new AnswerCard(session, &actions)) {
    addPicker();
    auto* admittedCard = new Card(tr("On protected CPUs now"), {{admitted_, 1}});
    withdraw_->setMenu(new QMenu(withdraw_));
    connect(withdraw_->menu(), &QMenu::aboutToShow, this, &WorkloadsPage::listWithdrawals);
    admittedCard->header().addWidget(withdraw_);

    QBoxLayout* side = theme::column({makeLauncher(), {admittedCard, 2}, {rules_, 3}});
    auto* output = new OutputCard;
    theme::fill(
        this, theme::column(
                  {answer_,
                   {theme::row({{theme::column({{table_, 3}, {output, 2}}), 6}, {side, 5}}), 1}}));
    connect(&actions, &Actions::launchedChanged, output, &OutputCard::setProgram);

    connect(&session.poller(), &MachinePoller::listed, this,
            [this](const std::vector<Program>& programs) {
                programs_ = programs;
                showPrograms();
            });
}

void WorkloadsPage::addPicker() {
    theme::identify(part_, "thread", tr("The whole, one process or one thread"),
                    tr("One thread alone can have the core, while the others stay off it."));
    part_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    table_->addSearch(tr("Search (Ctrl+F)"));
    table_->addToHeader({grouped_, onlyMine_});
    table_->setPlaceholder(tr("Reading the list of programs…"));
    table_->body().addLayout(theme::row({{part_, 1}, put_}));
    showChoices();

    connect(grouped_, &QCheckBox::toggled, this, &WorkloadsPage::showPrograms);
    connect(onlyMine_, &QCheckBox::toggled, this, &WorkloadsPage::showPrograms);
    connect(table_, &TableCard::selectionChanged, this, [this] {
        part_->setCurrentIndex(0);
        showChoices();
        refresh();
    });
    connect(table_, &TableCard::activated, put_, &QPushButton::click);
    connect(put_, &QPushButton::clicked, this, &WorkloadsPage::put);
}

Card* WorkloadsPage::makeLauncher() {
    theme::identify(command_, "command", tr("Command to start"));
    command_->setPlaceholderText(tr("Command and arguments"));
    QBoxLayout* line = theme::row(
        {{command_, 1}, browseButton([this](const QString& file) { offerToStart(file); })});
    QPushButton* spinner = theme::button("try-spinner", tr("Fill in a &test load"),
                                         tr("A loop that keeps one CPU busy for two minutes."));
    auto* card = new Card(tr("Or start one"), {line, theme::row({spinner, {}, start_})});
    card->header().addStrut(start_->sizeHint().height());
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
    session().poller().wantPrograms(true);
    Page::showEvent(event);
}

void WorkloadsPage::hideEvent(QHideEvent* /*event*/) {
    session().poller().wantPrograms(false);
}

void WorkloadsPage::refresh() {
    const QString cpus = cpusText(session().selection());
    const bool isOpen = !session().status().isLasting(session().selection());
    const bool canAct = session().canProtect();
    put_->setText((isOpen ? tr("Protect %1 and m&ove it there") : tr("M&ove it to %1")).arg(cpus));
    start_->setText((isOpen ? tr("Protect %1 and &start") : tr("&Start on %1")).arg(cpus));
    theme::setAvailable(*put_, canAct && selected() != nullptr);
    theme::setAvailable(*start_, canAct && !command_->text().trimmed().isEmpty());
    theme::makePrimary(*put_);
    theme::makePrimary(*start_);
    showAdmitted();
    answer_->setSum(session().recent(), {}, {});
    answer_->setVisible(answer_->comparesWithBefore());
}

void WorkloadsPage::showPrograms() {
    std::vector<Program> shown = programs_;
    std::erase_if(shown, [this](const Program& each) {
        return onlyMine_->isChecked() && each.uid != getuid();
    });
    model_->show(ProgramGroup::of(shown, grouped_->isChecked()));
    table_->setPlaceholder(tr("No other program of yours runs. Start one, or untick “Only mine”."));
    if (!part_->view()->isVisible()) {
        showChoices();
    }
}

const ProgramGroup* WorkloadsPage::selected() const {
    return model_->rowOrNull(table_->selectedRow());
}

/// Each choice has the PID and the TID of its part. Both are 0 for the whole.
void WorkloadsPage::showChoices() {
    constexpr std::size_t mostProcesses = 40;
    const ProgramGroup* group = selected();
    const QVariant chosen = part_->currentData();
    const QString chosenText = part_->currentText();
    const auto add = [this](const QString& text, ThreadId task) {
        part_->addItem(text, QVariantList{task.pid, task.tid});
    };
    part_->clear();
    add(group != nullptr ? wholeOf(*group) : tr("Select a program above"), {});
    std::vector<Program> members = group != nullptr ? group->members : std::vector<Program>{};
    std::ranges::stable_sort(members, std::greater{},
                             [](const Program& each) { return each.load > 0.05; });
    members.resize(std::min(members.size(), mostProcesses));
    for (const Program& member : members) {
        if (members.size() > 1) {
            add(tr("Only process %1 (%2)").arg(qt(member.stat.name), QString::number(member.pid)),
                {member.pid});
        }
        const bool listsThreads =
            member.stat.threads > 1 && (members.size() == 1 || member.load > 0.05);
        for (const ThreadId thread :
             listsThreads ? threadsOf(member.pid) : std::vector<ThreadId>{}) {
            if (const auto stat = TaskStat::read(thread)) {
                add(tr("Only thread %1 (%2)").arg(qt(stat->name), QString::number(thread.tid)),
                    thread);
            }
        }
    }
    if (const std::size_t count = group != nullptr ? group->members.size() : 0;
        count > mostProcesses) {
        part_->addItem(
            tr("%1 more processes: untick Group to see them").arg(count - mostProcesses));
        part_->setItemData(part_->count() - 1, 0, Qt::UserRole - 1); // Disables it.
    }
    // A part that has ended stays the choice: falling back to the whole would admit more.
    if (chosen.isValid() && part_->findData(chosen) < 0) {
        part_->addItem(chosenText, chosen);
    }
    part_->setCurrentIndex(std::max(part_->findData(chosen), 0));
    part_->setEnabled(part_->count() > 1);
}

void WorkloadsPage::listWithdrawals() {
    QMenu* menu = withdraw_->menu();
    menu->clear();
    for (const ProtectionStatus& protection : session().status().protections) {
        for (const WorkloadStatus& workload : protection.workloads) {
            menu->addAction(tr("%1, from %2")
                                .arg(qt(workload.label()).replace(u'&', QStringLiteral("&&")),
                                     cpusText(workload.cpus)),
                            this, [=, this] { actions_.withdraw(workload); });
        }
    }
}

void WorkloadsPage::showAdmitted() {
    QList<TextPane::Paragraph> lines;
    bool hasAny = false;
    for (const ProtectionStatus& protection : session().status().protections) {
        CpuSet free = protection.cpus;
        for (const WorkloadStatus& each : protection.workloads) {
            lines.append(
                {theme::Text::Body, tr("%1: %2").arg(cpusText(each.cpus), qt(each.label()))});
            free = free - each.cpus;
            hasAny = true;
        }
        if (!free.empty()) {
            lines.append({theme::Text::Body,
                          tr("%1: %2").arg(cpusText(free), session().whyNoEbpf()
                                                               ? tr("only the helper can tell")
                                                               : tr("nothing yet"))});
        }
    }
    theme::setAvailable(*withdraw_, hasAny && session().isIdle());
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
    const ProgramGroup* group = selected();
    if (group == nullptr) {
        return;
    }
    const QVariantList choice = part_->currentData().toList();
    const ThreadId part{choice.value(0).toUInt(), choice.value(1).toUInt()};
    const Pid first = group->first().pid;
    if (part.pid != 0) {
        const auto stat = TaskStat::read({part.pid, part.tid != 0 ? part.tid : part.pid});
        actions_.put(part, qt(stat.value_or(group->first().stat).name));
    } else if (!group->tenant || group->tenant->kind != WorkloadName::Kind::Vm) {
        actions_.put({first}, group->name(), group->tenant);
    } else if (const auto vm = attempt([&] { return VirtualMachine::of(first); }); vm.ok()) {
        actions_.putVm(vm.value());
    } else {
        Q_EMIT actions_.failed(qt(vm.error()->what()));
    }
}

} // namespace coreshield
