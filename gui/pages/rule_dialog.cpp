#include "gui/pages/rule_dialog.h"

#include "client/containers.h"
#include "client/recommendation.h"
#include "gui/models/command_line.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/browse_button.h"
#include "gui/widgets/option_boxes.h"

#include <QCheckBox>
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

QLineEdit* lineEdit(const char* name, const std::string& text, const QString& hint = {}) {
    auto* edit = new QLineEdit(qt(text));
    edit->setObjectName(QLatin1String(name));
    edit->setPlaceholderText(hint);
    return edit;
}

} // namespace

RuleDialog::RuleDialog(const std::optional<Rule>& old, const CpuSet& cpus, QWidget* parent)
    : QDialog(parent), form_(new QFormLayout), kind_(new QComboBox), options_(new OptionBoxes),
      programRow_(new QWidget),
      whileRunning_(new QCheckBox(tr("Protect the CPUs only &while it runs"))),
      effect_(theme::paragraph(theme::Text::Secondary)),
      problem_(new Banner("problem", theme::otherTasks)), isNew_(!old) {
    const Rule rule = old.value_or(Rule{.cpus = cpus});
    setWindowTitle(old ? tr("Edit the rule") : tr("Add a rule"));
    kind_->setObjectName("kind");
    kind_->addItems({tr("Protect CPUs at every boot"), tr("Admit a program whenever it starts"),
                     tr("Admit a service whenever it starts"),
                     tr("Admit a container whenever it starts"),
                     tr("Admit a VM whenever it starts")});
    const auto tenant = rule.tenant();
    static_assert(static_cast<int>(WorkloadName::Kind::Unit) == static_cast<int>(Choice::Unit));
    kind_->setCurrentIndex(tenant ? static_cast<int>(tenant->kind) : static_cast<int>(rule.kind));
    tenant_ = lineEdit("rule-name", tenant ? tenant->name : "");
    whileRunning_->setObjectName("while-running");
    whileRunning_->setChecked(rule.whileRunning);
    cpus_ = lineEdit("rule-cpus", rule.cpus.toString(), tr("Such as 3, 2-3,6 or auto"));
    program_ = lineEdit("rule-program", rule.executable);
    user_ = lineEdit("rule-user", rule.user);
    thread_ = lineEdit("rule-thread", rule.thread, tr("Empty for the whole process"));
    options_->choose(parseOptions(rule.options));
    program_->setAccessibleName(tr("Program"));
    programRow_->setFocusProxy(program_);
    QPushButton* browse = browseButton([this](const QString& file) { program_->setText(file); });
    theme::add(new QHBoxLayout(programRow_), {{program_, 1}, browse})->setContentsMargins({});

    form_->addRow(tr("&Rule"), kind_);
    form_->addRow(tr("&CPUs"), cpus_);
    form_->addRow(tr("Options"), options_);
    form_->addRow(tr("&Name"), tenant_);
    form_->addRow(tr("&Program"), programRow_);
    form_->addRow(tr("&User"), user_);
    form_->addRow(tr("&Thread name"), thread_);
    form_->addRow(QString(), whileRunning_);
    for (QWidget* field :
         std::initializer_list<QWidget*>{kind_, cpus_, tenant_, programRow_, user_, thread_}) {
        form_->labelForField(field)->setMinimumHeight(cpus_->sizeHint().height());
    }
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    save_ = buttons->addButton(tr("&Save"), QDialogButtonBox::AcceptRole);
    save_->setObjectName("confirm");
    theme::makePrimary(*save_);
    QBoxLayout* layout = theme::add(new QVBoxLayout(this), {form_, effect_, problem_, buttons});
    layout->setSpacing(theme::spacing);
    layout->addStrut(fontMetrics().averageCharWidth() * 90);
    layout->setSizeConstraint(QLayout::SetFixedSize);
    save_->setDefault(true);

    connect(kind_, &QComboBox::currentIndexChanged, this, &RuleDialog::showKind);
    connect(whileRunning_, &QCheckBox::toggled, this, &RuleDialog::showKind);
    connect(cpus_, &QLineEdit::textChanged, this, &RuleDialog::showKind);
    connect(buttons, &QDialogButtonBox::accepted, this, &RuleDialog::submit);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    showKind();
}

RuleDialog::Choice RuleDialog::choice() const {
    return static_cast<Choice>(kind_->currentIndex());
}

void RuleDialog::showKind() {
    const bool admits = choice() != Choice::Protect;
    const bool isForProgram = choice() == Choice::Program;
    form_->setRowVisible(options_, !admits);
    form_->setRowVisible(tenant_, admits && !isForProgram);
    form_->setRowVisible(programRow_, admits && choice() != Choice::Vm);
    form_->setRowVisible(thread_, admits && choice() != Choice::Vm);
    form_->setRowVisible(user_, admits);
    form_->setRowVisible(whileRunning_, admits);
    tenant_->setPlaceholderText(choice() == Choice::Unit ? tr("Such as trader.service")
                                                         : tr("As its manager lists it"));
    program_->setPlaceholderText(isForProgram ? tr("Its path, or its name")
                                              : tr("Empty for all of its programs"));
    user_->setPlaceholderText(isForProgram ? qt(userName(getuid()))
                                           : tr("Empty unless it is a user's own"));
    (void)attempt(
        [this] { options_->offerFor(Machine::read().parseCpus(cpus_->text().toStdString())); });
    if (admits) {
        effect_->setText(whileRunning_->isChecked()
                             ? tr("This lets whoever controls it take these CPUs at any time.")
                             : tr("This grants these CPUs to whoever controls it, whenever they "
                                  "are protected."));
    } else {
        effect_->setText(isNew_ ? tr("Saving protects these CPUs at once.")
                                : tr("Saving releases these CPUs and protects them anew. Programs "
                                     "that no rule admits have to be put back."));
    }
}

std::string RuleDialog::readProgram() const {
    QString program = program_->text().trimmed();
    if (program.startsWith(u"~/")) {
        program.replace(0, 1, QDir::homePath());
    }
    if (program.isEmpty() && choice() == Choice::Program) {
        throw errorOf(ErrorKind::InvalidArgument,
                      tr("Name the program, or choose it with Browse."));
    }
    // A whole path is left to the helper: another user's program can be out of this one's sight.
    return program.isEmpty() || program.startsWith(u'/')
               ? QDir::cleanPath(program).toStdString()
               : findProgram(program.toStdString()).native();
}

Rule RuleDialog::read() const {
    Rule rule{.cpus = parseCpusToProtect(cpus_->text().toStdString(), options_->chosen())};
    if (choice() == Choice::Protect) {
        rule.options = optionNames(options_->chosen());
        return rule;
    }
    const std::string name = tenant_->text().trimmed().toStdString();
    if (name.empty() && choice() != Choice::Program) {
        throw errorOf(ErrorKind::InvalidArgument, tr("Give its name."));
    }
    rule.kind = Rule::Kind::Admit;
    rule.unit = choice() == Choice::Unit ? name : "";
    rule.container = choice() == Choice::Container ? containerIdOf(name) : "";
    rule.vm = choice() == Choice::Vm ? name : "";
    rule.executable = rule.vm.empty() ? readProgram() : "";
    rule.thread = rule.vm.empty() ? thread_->text().trimmed().toStdString() : "";
    rule.user = user_->text().trimmed().toStdString();
    rule.user = rule.user.empty() && !rule.executable.empty() ? userName(getuid()) : rule.user;
    rule.whileRunning = whileRunning_->isChecked();
    rule.requirePlainText();
    return rule;
}

void RuleDialog::submit() {
    const auto rule = attempt([this] { return read(); });
    if (!rule.ok()) {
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
