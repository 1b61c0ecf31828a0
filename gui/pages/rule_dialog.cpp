#include "gui/pages/rule_dialog.h"

#include "common/kernel/machine.h"
#include "gui/command_words.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/browse_button.h"
#include "gui/widgets/option_boxes.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <unistd.h>

namespace coreshield {
namespace {

QLineEdit* lineEdit(const char* name, const std::string& text, const QString& hint) {
    auto* edit = new QLineEdit(qt(text));
    edit->setObjectName(QLatin1String(name));
    edit->setPlaceholderText(hint);
    return edit;
}

} // namespace

RuleDialog::RuleDialog(const std::optional<Rule>& old, const CpuSet& cpus, QWidget* parent)
    : QDialog(parent), form_(new QFormLayout), kind_(new QComboBox), options_(new OptionBoxes),
      programRow_(new QWidget), effect_(theme::paragraph(theme::Text::Secondary)),
      problem_(new Banner(theme::otherTasks)), isNew_(!old) {
    const Rule rule = old.value_or(Rule{.cpus = cpus});
    setWindowTitle(old ? tr("Edit the rule") : tr("Add a rule"));
    kind_->setObjectName("kind");
    kind_->addItems({tr("Protect CPUs at every boot"), tr("Admit a program whenever it starts")});
    kind_->setCurrentIndex(static_cast<int>(rule.kind));
    cpus_ = lineEdit("rule-cpus", rule.cpus.toString(), tr("Such as 3 or 2-3,6"));
    program_ = lineEdit("rule-program", rule.executable, tr("Its path, or its name"));
    user_ = lineEdit("rule-user", rule.user.empty() ? userName(getuid()) : rule.user,
                     tr("Who runs it"));
    thread_ = lineEdit("rule-thread", rule.thread, tr("Empty for the whole process"));
    options_->choose(parseOptions(rule.options));
    problem_->setObjectName("problem");
    program_->setAccessibleName(tr("Program"));
    programRow_->setFocusProxy(program_);
    auto* row = new QHBoxLayout(programRow_);
    row->setContentsMargins({});
    row->addWidget(program_, 1);
    row->addWidget(browseButton([this](const QString& file) { program_->setText(file); }));

    form_->addRow(tr("&Rule"), kind_);
    form_->addRow(tr("&CPUs"), cpus_);
    form_->addRow(tr("Options"), options_);
    form_->addRow(tr("&Program"), programRow_);
    form_->addRow(tr("&User"), user_);
    form_->addRow(tr("&Thread name"), thread_);
    for (QWidget* field :
         std::initializer_list<QWidget*>{kind_, cpus_, programRow_, user_, thread_}) {
        form_->labelForField(field)->setMinimumHeight(cpus_->sizeHint().height());
    }
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    save_ = buttons->addButton(tr("&Save"), QDialogButtonBox::AcceptRole);
    save_->setObjectName("confirm");
    theme::makePrimary(*save_);
    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(theme::spacing);
    layout->addStrut(fontMetrics().averageCharWidth() * 90);
    layout->addLayout(form_);
    layout->addWidget(effect_);
    layout->addWidget(problem_);
    layout->addWidget(buttons);
    layout->setSizeConstraint(QLayout::SetFixedSize);
    save_->setDefault(true);

    connect(kind_, &QComboBox::currentIndexChanged, this, &RuleDialog::showKind);
    connect(cpus_, &QLineEdit::textChanged, this, &RuleDialog::showKind);
    connect(buttons, &QDialogButtonBox::accepted, this, &RuleDialog::submit);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    showKind();
}

bool RuleDialog::admits() const {
    return kind_->currentIndex() == static_cast<int>(Rule::Kind::Admit);
}

void RuleDialog::showKind() {
    form_->setRowVisible(options_, !admits());
    for (QWidget* field : std::initializer_list<QWidget*>{programRow_, user_, thread_}) {
        form_->setRowVisible(field, admits());
    }
    (void)attempt(
        [this] { options_->offerFor(Machine::read().parseCpus(cpus_->text().toStdString())); });
    if (admits()) {
        effect_->setText(tr("This grants that user these CPUs, whenever they are protected."));
    } else {
        effect_->setText(isNew_ ? tr("Saving protects these CPUs at once.")
                                : tr("Saving releases these CPUs and protects them anew. Programs "
                                     "that no rule admits have to be put back."));
    }
}

Rule RuleDialog::read() const {
    Rule rule{.cpus = Machine::read().parseCpus(cpus_->text().toStdString())};
    if (!admits()) {
        rule.options = optionNames(options_->chosen());
        return rule;
    }
    QString program = program_->text().trimmed();
    if (program.startsWith(u"~/")) {
        program.replace(0, 1, QDir::homePath());
    }
    if (program.isEmpty()) {
        throw Error(ErrorKind::InvalidArgument,
                    tr("Name the program, or choose it with Browse.").toStdString());
    }
    rule.kind = Rule::Kind::Admit;
    // A whole path is left to the helper: another user's program can be out of this one's sight.
    rule.executable = program.startsWith(u'/') ? QDir::cleanPath(program).toStdString()
                                               : findProgram(program.toStdString()).native();
    rule.user = user_->text().trimmed().toStdString();
    rule.thread = thread_->text().trimmed().toStdString();
    rule.requirePlainText();
    return rule;
}

void RuleDialog::submit() {
    const auto rule = attempt([this] { return read(); });
    if (rule.error() != nullptr) {
        conclude(failureOf(rule));
        return;
    }
    problem_->setNotice({});
    theme::setAvailable(*save_, false);
    Q_EMIT submitted(rule.value());
}

void RuleDialog::conclude(const std::optional<Error>& failure) {
    theme::setAvailable(*save_, true);
    if (failure) {
        problem_->setNotice(qt(failure->what()));
    } else {
        accept();
    }
}

} // namespace coreshield
