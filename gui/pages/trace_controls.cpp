#include "gui/pages/trace_controls.h"

#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/settings.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

TraceControls::TraceControls(Session& session)
    : session_(session), state_(theme::paragraph(theme::Text::Body, {}, "trace-state")),
      starts_(new QCheckBox(tr("Lo&g program starts"))), threshold_(new QComboBox),
      switch_(theme::button("trace", {})) {
    starts_->setObjectName("log-starts");
    starts_->setToolTip(tr("Lists each program that starts, on any CPU, with its parent."));
    for (const int ns : {1000, 2000, 5000, 10'000, 20'000, 50'000, 100'000, 500'000, 1'000'000}) {
        threshold_->addItem(tr("Timelines from %1").arg(qt(formatRoundDuration(ns))), ns);
    }
    threshold_->setCurrentIndex(threshold_->findData(int{TraceOptions::usualThresholdNs}));
    theme::identify(threshold_, "threshold", tr("The least length for a timeline"),
                    tr("Shorter interruptions are counted, and have no timeline."));
    Settings::remember(threshold_);
    theme::fill(this, theme::row({{state_, 1}, starts_, threshold_, switch_}), {2, 0, 0, 0});

    const auto change = [this] {
        request(session_.isTracing() ? Prompt::IfNeeded : Prompt::Never);
    };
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

void TraceControls::request(Prompt prompt) {
    wasAsked_ = isWaiting_ = isWanted_ && prompt == Prompt::IfNeeded;
    const TraceOptions options{threshold_->currentData().toULongLong(), starts_->isChecked()};
    session_.setTracing(isWanted_ ? std::optional(options) : std::nullopt, prompt);
}

void TraceControls::refresh() {
    const bool isPossible =
        session_.selection().size() <= Session::mostTracedCpus && session_.canHaveEbpf();
    state_->setText(stateText());
    switch_->setText(session_.isTracing() ? tr("Stop &tracing") : tr("&Trace"));
    theme::makePrimary(*switch_, !session_.isTracing());
    theme::setAvailable(*switch_, isPossible && !isWaiting_);
}

QString TraceControls::stateText() const {
    if (!session_.canHaveEbpf()) {
        return tr("Tracing needs the helper, with eBPF.");
    }
    if (session_.selection().size() > Session::mostTracedCpus) {
        return tr("The window traces up to %1 CPUs. Select fewer.").arg(Session::mostTracedCpus);
    }
    if (session_.isTracing()) {
        const Note* why = session_.status().whyUnavailable(feature::trace);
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
