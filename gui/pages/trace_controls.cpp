#include "gui/pages/trace_controls.h"

#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/settings.h"
#include "model/budget.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace coreshield {

TraceControls::TraceControls(Session& session)
    : session_(session), state_(theme::paragraph(theme::Text::Body, {}, "trace-state")),
      deadline_(new QLineEdit), stacks_(new QCheckBox(tr("Stac&ks"))),
      starts_(new QCheckBox(tr("Lo&g program starts"))), threshold_(new QComboBox),
      switch_(theme::button("trace", {})) {
    QLabel* caption = theme::label(theme::Text::Body, tr("&Deadline"));
    caption->setBuddy(deadline_);
    theme::identify(
        deadline_, "deadline", tr("Deadline"),
        tr("Explains each cycle of the workload's loop that takes longer, such as 1 ms."));
    deadline_->setPlaceholderText(tr("none"));
    deadline_->setFixedWidth(fontMetrics().horizontalAdvance(QStringLiteral("0000.00 ms")));
    theme::identify(stacks_, "stacks", tr("Stacks"),
                    tr("Shows where in the code each miss happened."));
    starts_->setObjectName("log-starts");
    starts_->setToolTip(tr("Lists each program that starts, on any CPU, with its parent."));
    for (const int ns : {1000, 2000, 5000, 10'000, 20'000, 50'000, 100'000, 500'000, 1'000'000}) {
        threshold_->addItem(tr("Timelines from %1").arg(qt(formatRoundDuration(ns))), ns);
    }
    threshold_->setCurrentIndex(threshold_->findData(int{TraceOptions::usualThresholdNs}));
    theme::identify(threshold_, "threshold", tr("The least length for a timeline"),
                    tr("Shorter interruptions are counted, and have no timeline."));
    Settings::remember(threshold_);
    theme::fill(
        this, theme::row({{state_, 1}, caption, deadline_, stacks_, starts_, threshold_, switch_}),
        {2, 0, 0, 0});

    const auto change = [this] {
        request(session_.isTracing() ? Prompt::IfNeeded : Prompt::Never);
    };
    connect(deadline_, &QLineEdit::editingFinished, this, &TraceControls::readDeadline);
    connect(stacks_, &QCheckBox::toggled, this, change);
    connect(starts_, &QCheckBox::toggled, this, change);
    connect(threshold_, &QComboBox::currentIndexChanged, this, change);
    connect(switch_, &QPushButton::clicked, this, [this] {
        isWanted_ = !session_.isTracing();
        request(Prompt::IfNeeded);
    });
    connect(&session, &Session::stateChanged, this, &TraceControls::refresh);
    connect(&session.link(), &HelperLink::linkChanged, this, [this] {
        isWaiting_ = false;
        refresh();
    });
    refresh();
}

void TraceControls::readDeadline() {
    const QString text =
        deadline_->text().trimmed().replace(locale().decimalPoint(), QStringLiteral("."));
    const auto ns = toDurationNs(text.toStdString());
    isMistyped_ = !text.isEmpty() && ns.value_or(0) == 0;
    if (!isMistyped_ && std::exchange(deadlineNs_, ns) != ns) {
        isWanted_ = isWanted_ || ns;
        request(ns ? Prompt::IfNeeded : Prompt::Never);
    }
    refresh();
}

void TraceControls::request(Prompt prompt) {
    wasAsked_ = isWaiting_ = isWanted_ && prompt == Prompt::IfNeeded;
    TraceOptions options{threshold_->currentData().toULongLong(), starts_->isChecked()};
    if (deadlineNs_) {
        options.stacks = stacks_->isChecked();
        options.cycles = {*deadlineNs_};
    }
    session_.setTracing(isWanted_ ? std::optional(options) : std::nullopt, prompt);
}

void TraceControls::refresh() {
    const bool isPossible =
        session_.selection().size() <= Session::mostTracedCpus && session_.canHaveEbpf();
    state_->setText(stateText());
    stacks_->setEnabled(deadlineNs_.has_value());
    switch_->setText(session_.isTracing() ? tr("Stop &tracing") : tr("&Trace"));
    theme::makePrimary(*switch_, !session_.isTracing());
    theme::setAvailable(*switch_, isPossible && !isWaiting_);
}

QString TraceControls::stateText() const {
    if (isMistyped_) {
        return tr("A deadline is a time above 0 with its unit, such as 500 us or 2 ms.");
    }
    if (!session_.canHaveEbpf()) {
        return tr("Tracing needs the helper, with eBPF.");
    }
    if (session_.selection().size() > Session::mostTracedCpus) {
        return tr("The window traces up to %1 CPUs. Select fewer.").arg(Session::mostTracedCpus);
    }
    if (session_.isTracing()) {
        const Note* why = session_.status().whyUnavailable(feature::deadlines);
        why =
            why != nullptr && deadlineNs_ ? why : session_.status().whyUnavailable(feature::trace);
        return why != nullptr ? qt(why->text())
                              : tr("Tracing each interruption of the workload, down to its cause.");
    }
    if (isWaiting_) {
        return tr("Starting. You may be asked for a password.");
    }
    const auto& why = session_.whyNoTrace();
    if (why && (wasAsked_ || !why->isAboutAuthorization())) {
        return qt(why->what());
    }
    if (session_.activity() == Session::Activity::Lab) {
        return tr("The lab is not traced unless you ask, as a trace adds a little to its figures.");
    }
    return isWanted_ ? tr("A trace explains each interruption. It needs a password; the one for "
                          "Protect covers it.")
                     : tr("Tracing is off.");
}

} // namespace coreshield
