#include "gui/pages/doctor_page.h"

#include "gui/models/finding_model.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/table_card.h"
#include "gui/widgets/text_pane.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QPointer>
#include <QProgressBar>
#include <QPushButton>

namespace coreshield {

DoctorPage::DoctorPage(Session& session, Actions& actions)
    : Page(session), actions_(actions), model_(new FindingModel),
      table_(new TableCard(tr("Findings, the worst first"), "diagnosis", model_,
                           FindingModel::Severity)),
      again_(theme::button("examine", tr("E&xamine again"),
                           tr("It changes no setting, and takes a few seconds."))),
      readAudit_(theme::button(
          "read-audit", tr("Read &audit rules"),
          tr("Ranks them, and times a system call. It needs a password, and changes no rule."))),
      details_(new TextPane("finding", tr("Evidence, effect and fix"))), bootLine_(new QLineEdit),
      bootAdvice_(theme::paragraph(theme::Text::Secondary)),
      copy_(theme::button("copy-boot-line", tr("&Copy"))), treat_(theme::button("treat", {})),
      busy_(new QProgressBar) {
    theme::identify(busy_, "examining", tr("Examining"));
    busy_->setRange(0, 0);
    busy_->setFixedHeight(4);
    table_->body().insertWidget(1, busy_);
    treat_->hide();
    table_->addToHeader({readAudit_, again_});
    auto* detailCard = new Card(tr("Evidence, effect and fix"), {{details_, 1}, treat_});
    detailCard->header().addStrut(again_->sizeHint().height());

    theme::identify(bootLine_, "boot-line", tr("Boot parameters"));
    bootLine_->setReadOnly(true);
    auto* bootCard = new Card(tr("Boot parameters for the selected core"),
                              {theme::row({{bootLine_, 1}, copy_}), bootAdvice_});

    QBoxLayout* findings = theme::row({{table_, 3}, {detailCard, 2}});
    theme::fill(this, theme::column({{findings, 1}, bootCard}));

    connect(again_, &QPushButton::clicked, this, [this] {
        if (isExamining_) {
            isCancelled_ = true;
            table_->setPlaceholder(tr("The examination was cancelled."));
            refresh();
        } else {
            audit_ ? readAudit() : examine();
        }
    });
    connect(treat_, &QPushButton::clicked, this, &DoctorPage::treat);
    connect(readAudit_, &QPushButton::clicked, this, &DoctorPage::readAudit);
    connect(copy_, &QPushButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(bootLine_->text()); });
    connect(table_, &TableCard::selectionChanged, this, &DoctorPage::showFinding);
    // Not another core's findings, even for a second.
    connect(&session, &Session::selectionChanged, this, [this] {
        model_->show({});
        bootLine_->clear();
        showFinding();
    });
}

void DoctorPage::refresh() {
    if (!isExamining_ && examined_ != std::pair(session().selection(), session().status().cpus)) {
        examine();
    }
    const bool isAwaited = isExamining_ && !isCancelled_;
    busy_->setVisible(isAwaited);
    again_->setText(isAwaited ? tr("Ca&ncel") : tr("E&xamine again"));
    theme::setAvailable(*again_, isAwaited || (!isExamining_ && !isAsking_));
    theme::setAvailable(*treat_, treatment_.kind == Treatment::Kind::Protect
                                     ? session().canProtect()
                                     : session().isIdle());
    theme::setAvailable(*readAudit_, !isExamining_ && !isAsking_);
    copy_->setEnabled(!bootLine_->text().isEmpty());
}

void DoctorPage::readAudit() {
    isAsking_ = true;
    const auto done = [page = QPointer(this)](const Result<AuditRules>& rules) {
        if (!page) {
            return;
        }
        page->isAsking_ = false;
        page->audit_ = rules.ok() ? std::optional(rules.value()) : std::nullopt;
        page->examined_.reset();
        page->refreshIfShown();
        if (const Error* error = rules.error()) {
            Q_EMIT page->failed(qt(error->what()));
        }
    };
    session().link().call<AuditRules>(done, &Client::auditRules, Prompt::IfNeeded);
    refresh();
}

void DoctorPage::examine() {
    isExamining_ = true;
    isCancelled_ = false;
    examined_ = {session().selection(), session().status().cpus};
    table_->setPlaceholder(tr("Examining…"));
    const auto known = []<class T>(const Result<T>& answer) {
        return answer.ok() ? std::optional(answer.value()) : std::nullopt;
    };
    const auto onTrial = [known, page = QPointer(this)](const Result<FeatureTrial>& trial) {
        const auto onSmis = [=](const Result<SmiCount>& smis) {
            if (page) {
                page->diagnose(known(trial), known(smis));
            }
        };
        if (page) {
            page->session().link().call<SmiCount>(onSmis, &Client::smis, Prompt::Never);
        }
    };
    if (const auto& why = session().whyNoEbpf(); why && why->kind() != ErrorKind::Unsupported) {
        diagnose({}, {}); // A helper that is silent would hold it up.
    } else {
        session().link().call<FeatureTrial>(onTrial, &Client::tryFeatures, Prompt::Never);
    }
    refresh();
}

void DoctorPage::diagnose(const std::optional<FeatureTrial>& trial,
                          const std::optional<SmiCount>& smis) {
    thread_ = std::jthread(
        [=, this, root = session().root(), cpus = session().selection(), audit = audit_] {
            const auto outcome = attempt([&] {
                auto diagnosis = doctor::Diagnosis::of(root, cpus.toString(), audit, trial);
                diagnosis.addSmis(smis.value_or(SmiCount{}));
                return diagnosis;
            });
            const auto deliver = [this, outcome, cpus] {
                isExamining_ = false;
                if (cpus != session().selection()) {
                    examined_.reset();
                } else if (!isCancelled_) {
                    onDiagnosis(outcome);
                }
                refreshIfShown();
            };
            QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
        });
}

void DoctorPage::onDiagnosis(const Result<doctor::Diagnosis>& outcome) {
    const doctor::Diagnosis diagnosis = outcome.valueOr({});
    table_->setPlaceholder(qt(outcome.message()));
    model_->show(diagnosis.findings);
    bootLine_->setText(qt(diagnosis.bootParameters));
    bootAdvice_->setText(outcome.ok() ? qt(diagnosis.bootAdvice()) : QString());
    showFinding();
}

void DoctorPage::showFinding() {
    const std::vector<int> rows = table_->shownRows();
    QList<TextPane::Paragraph> text;
    treatment_ = {};
    if (!rows.empty()) {
        const doctor::Finding& finding =
            model_->rowAt(table_->selectedRow() >= 0 ? table_->selectedRow() : rows.front());
        treatment_ = Treatment::of(finding, !session().held().empty());
        text.append({theme::Text::Heading, qt(finding.summary)});
        for (const auto& [label, words] :
             {std::pair(tr("Seen"), finding.evidence), std::pair(tr("Effect"), finding.effect),
              std::pair(tr("Fix"), treatment_.fix.toStdString())}) {
            if (!words.empty()) {
                text << TextPane::Paragraph{theme::Text::Secondary, label}
                     << TextPane::Paragraph{theme::Text::Body, qt(words), true};
            }
        }
    }
    details_->setParagraphs(text);
    treat_->setText(treatment_.button);
    treat_->setVisible(treatment_.kind != Treatment::Kind::None);
    theme::makePrimary(*treat_, treatment_.kind != Treatment::Kind::Copy);
    refreshIfShown();
}

void DoctorPage::treat() {
    using Kind = Treatment::Kind;
    if (treatment_.kind == Kind::Protect) { // An option has a cost, which the preview names.
        actions_.protect(treatment_.options.empty() ? Actions::Ask::IfNeeded : Actions::Ask::Always,
                         treatment_.options);
    } else if (treatment_.kind == Kind::ReadAudit) {
        readAudit();
    } else if (treatment_.kind == Kind::Copy) {
        QGuiApplication::clipboard()->setText(treatment_.copied);
        treat_->setText(tr("Copied"));
    } else if (treatment_.kind == Kind::Release) {
        actions_.release(session().held());
    } else if (const auto advice = session().machineState().recommendation();
               advice && advice->cpus != session().selection()) {
        session().select(advice->cpus);
    } else {
        Q_EMIT failed(tr("This machine has no better core to spare."));
    }
}

} // namespace coreshield
