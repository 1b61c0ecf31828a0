#include "gui/pages/intruders_page.h"

#include "base/json.h"
#include "base/rows.h"
#include "gui/models/intruder_model.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/table_card.h"

#include <QCheckBox>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

using theme::Text;

QString IntrudersPage::outcomeSentence(const Intruder& intruder) {
    const QString asked = cpusText(intruder.asked);
    switch (intruder.outcome) {
    case Outcome::Refused:
        return tr("It asked for %1, and was refused. It runs on where it was.").arg(asked);
    case Outcome::Trimmed:
        return tr("It asked for %1, and got only those that are not protected.").arg(asked);
    case Outcome::Evicted:
        return tr("It was pinned to %1, and was moved off.").arg(asked);
    default:
        return tr("It asked for %1, and was given the other CPUs without being told.").arg(asked);
    }
}

QList<TextPane::Paragraph> IntrudersPage::detailsOf(const IntruderGroup& group) {
    const Intruder& latest = group.latest();
    QList<TextPane::Paragraph> text{{Text::Heading, qt(latest.name)},
                                    {Text::Body, outcomeSentence(latest)}};
    const auto add = [&](const QString& label, const QString& value) {
        if (!value.isEmpty()) {
            text << TextPane::Paragraph{Text::Secondary, label}
                 << TextPane::Paragraph{Text::Body, value, true};
        }
    };
    QStringList pids;
    for (const Intruder& member : group.members) {
        pids << QString::number(member.pid);
    }
    add(tr("File"), qt(latest.executable));
    add(tr("Unit"), qt(latest.unit));
    add(tr("Process IDs"), latest.pid != 0 ? listText(pids, 12) : QString());
    if (latest.targetPid != 0 && latest.targetTid != latest.pid) {
        add(tr("On behalf of"), tr("%1, thread %2 of process %3")
                                    .arg(qt(latest.targetName), QString::number(latest.targetTid),
                                         QString::number(latest.targetPid)));
    }
    add(tr("Was running on"), cpusText({latest.onCpu}));
    add(tr("Left with"), latest.granted.empty() ? QString() : cpusText(latest.granted));
    const QString first = clockText(group.earliest().firstUnixMs);
    const QString last = clockText(latest.lastUnixMs);
    add(tr("How often"), first == last
                             ? tr("%1, at %2").arg(countText(group.count), last)
                             : tr("%1, from %2 to %3").arg(countText(group.count), first, last));
    return text;
}

IntrudersPage::IntrudersPage(Observation& seen, Actions* actions)
    : Page(seen), model_(new IntruderModel(seen.formatter().user)),
      table_(new TableCard(tr("Kept off"), "intruders", model_, IntruderModel::Last)),
      grouped_(rememberedCheckBox(
          "grouped", tr("&Group repeats"),
          tr("One row for all processes of a program that met the same outcome."))),
      unlisted_(theme::paragraph(Text::Secondary)),
      copy_(theme::button("copy", tr("&Copy"), tr("Copies the selected row, or else all rows."))),
      export_(theme::button("export-intruders", tr("&Export…"),
                            tr("Saves the rows that show, as CSV or JSON."))),
      details_(new TextPane("details", tr("Details"))),
      allow_(theme::button("allow", tr("&Allow"),
                           tr("Admits it to the protected CPUs that it asked for."))) {
    table_->addSearch(tr("Search by program, file, unit, user, PID or outcome (Ctrl+F)"));
    table_->header().addWidget(grouped_);
    table_->showOnlyIfRoomy({IntruderModel::Unit});
    table_->body().addLayout(theme::row({{unlisted_, 1}, copy_, export_}));

    auto* detailCard = new Card(tr("Details"), {{details_, 1}, allow_});
    detailCard->header().addStrut(copy_->sizeHint().height());
    allow_->setVisible(actions != nullptr);
    detailCard->setMinimumWidth(fontMetrics().averageCharWidth() * 40);
    theme::fill(this,
                theme::column({rememberedSplitter("intruders-split", table_, detailCard, 70)}));

    connect(&seen, &Observation::intrudersChanged, this, [this] { stale_ = true; });
    connect(grouped_, &QCheckBox::toggled, this, [this] {
        stale_ = true;
        refresh();
    });
    connect(table_, &TableCard::selectionChanged, this, &IntrudersPage::showDetails);
    connect(copy_, &QPushButton::clicked, table_, &TableCard::copy);
    connect(export_, &QPushButton::clicked, this, &IntrudersPage::exportRows);
    connect(allow_, &QPushButton::clicked, this, [this, actions] {
        if (const IntruderGroup* group = selected()) {
            actions->allow(std::vector(group->members)); // A copy: the rows change on the way.
        }
    });
}

void IntrudersPage::refresh() {
    const IntruderReport& report = seen().intruders();
    if (std::exchange(stale_, false)) {
        model_->show(report.intruders, grouped_->isChecked());
    }
    QStringList notes;
    if (report.lostEvents > 0) {
        notes
            << tr("Attempts that found no room in the list: %1.").arg(countText(report.lostEvents));
    }
    if (report.requestsForAllCpus > 0) {
        notes
            << tr("Harmless requests for every CPU: %1.").arg(countText(report.requestsForAllCpus));
    }
    unlisted_->setText(notes.join(u' '));
    table_->setPlaceholder(whyEmpty());
    copy_->setEnabled(!report.intruders.empty());
    export_->setEnabled(!report.intruders.empty());
    showDetails();
}

void IntrudersPage::explain(const Mark& mark) {
    refresh();
    for (const int row : table_->shownRows()) {
        if (mark.text.split(QStringLiteral(", ")).contains(qt(model_->rowAt(row).latest().name))) {
            table_->selectRow(row);
            return;
        }
    }
}

QString IntrudersPage::whyEmpty() const {
    if (!isLive()) {
        return tr("No program was kept off during this recording.");
    }
    const Status& status = session().status();
    const auto& whyNot = session().whyNoEbpf();
    if (const Note* why = status.whyUnavailable(feature::shield)) {
        return qt(why->text());
    }
    if (whyNot && whyNot->kind() != ErrorKind::Unsupported) {
        return whyNot->isAboutAuthorization()
                   ? tr("The list comes from the helper. Click Unlock to see it.")
                   : qt(whyNot->what());
    }
    return status.cpus.empty()
               ? tr("Protect a core, and programs that try to get onto it appear here.")
               : tr("None so far. To see one, run this in a terminal:\ntaskset -c %1 true")
                     .arg(status.cpus.list().front());
}

const IntruderGroup* IntrudersPage::selected() const {
    return model_->rowOrNull(table_->selectedRow());
}

void IntrudersPage::showDetails() {
    const IntruderGroup* group = selected();
    const bool hasSeveral = group != nullptr && group->members.size() > 1;
    allow_->setText(hasSeveral ? tr("&Allow all its processes") : tr("&Allow"));
    theme::setAvailable(*allow_, group != nullptr && isLive() && session().isIdle());
    const QString hint = isLive() ? tr("Select a row to see who it was, and to let it in.")
                                  : tr("Select a row to see who it was.");
    const QList<TextPane::Paragraph> placeholder{{Text::Secondary, hint}};
    details_->setParagraphs(group != nullptr ? detailsOf(*group) : placeholder);
}

void IntrudersPage::exportRows() {
    const auto json = [this] {
        IntruderReport report = seen().intruders();
        report.complete = true;
        report.intruders.clear();
        for (const int row : table_->shownRows()) {
            append(report.intruders, model_->rowAt(row).members);
        }
        return QByteArray::fromStdString(toJson(report).dump(2) + "\n");
    };
    saveAs(this, "intruders",
           {{tr("Table"), "csv", [this] { return tableText(table_->shown(), u',').toUtf8(); }},
            {tr("All details"), "json", json}});
}

} // namespace coreshield
