#include "gui/app/recording_controller.h"

#include "gui/app/replay_window.h"
#include "gui/style/format.h"
#include "gui/widgets/exporting.h"

#include <QDateTime>

namespace coreshield {

QString RecordingController::fileFilter() {
    return QStringLiteral("%1 (*.%2)").arg(tr("Recording"), recording::usualSuffix);
}

RecordingController::RecordingController(Session& session, QWidget* window)
    : session_(session), window_(window) {
    connect(&session.link(), &HelperLink::sampled, this, &RecordingController::onSample);
    connect(&session.link(), &HelperLink::intrudersChanged, this,
            [this](const IntruderReport& news) { recording_.add(news); });
    connect(&opening_, &BackgroundJob::failed, this,
            [this](const Error& error) { Q_EMIT failed(qt(error.what())); });
    connect(&session, &Session::stateChanged, this, &RecordingController::onState);
    connect(&session, &Session::ticked, this, [this] {
        if (secondsRecorded()) {
            Q_EMIT changed();
        }
    });
    connect(&session, &Session::selectionChanged, this,
            [this] { end(tr("Other CPUs were selected.")); });
}

RecordingController::~RecordingController() {
    blockSignals(true); // The window is half gone.
    recording_.end();
    qDeleteAll(std::exchange(replays_, {}));
}

std::optional<double> RecordingController::secondsRecorded() const {
    const auto* recorder = recording_.recorder();
    return recorder != nullptr ? std::optional(secondsOf(recorder->lengthNs())) : std::nullopt;
}

void RecordingController::toggle() {
    if (secondsRecorded()) {
        end();
        return;
    }
    askToSave(window_, tr("Record from now on"),
              QDateTime::currentDateTime().toString(u"'core-shield-'yyyyMMdd-HHmmss"),
              {fileFilter()}, OutputFormat::Earlier::Kept,
              [this](const QString& name, qsizetype) { begin(name.toStdString()); });
}

void RecordingController::begin(const Path& file) {
    try {
        recording_.begin(file,
                         {.source = session_.whyNoEbpf() ? Source::Proc : Source::Ebpf,
                          .cpus = session_.selection()},
                         session_.status(),
                         [this](const std::string& news) { Q_EMIT succeeded(qt(news)); });
    } catch (const std::exception& exception) {
        Q_EMIT failed(qt(Error::from(exception).what()));
        return;
    }
    Q_EMIT failed({});
    lastWorkload_ = session_.workload();
    Q_EMIT changed();
}

std::optional<Error> RecordingController::end(const QString& why) {
    if (recording_.recorder() == nullptr) {
        return std::nullopt;
    }
    const auto outcome = recording_.end();
    if (!outcome.ok()) {
        Q_EMIT failed(QString(why + u' ' + qt(outcome.message())).trimmed());
    } else if (why.isEmpty()) {
        Q_EMIT succeeded(qt(outcome.value()));
    } else {
        Q_EMIT failed(tr("%1 That ended the recording. %2").arg(why, qt(outcome.value())));
    }
    Q_EMIT changed();
    return failureOf(outcome);
}

void RecordingController::onSample(const Sample& sample) {
    // The other way round, the helper is likely to come back, and the recording has a pause.
    if (const auto* recorder = recording_.recorder(); recorder != nullptr &&
                                                      recorder->source() == Source::Proc &&
                                                      sample.source == Source::Ebpf) {
        end(tr("The figures now come from eBPF, and no longer from /proc."));
    }
    recording_.add(sample);
    if (recording_.hasFailed()) {
        end();
    }
}

void RecordingController::onState() {
    recording_.add(session_.status());
    if (std::exchange(lastWorkload_, session_.workload()) != session_.workload() &&
        lastWorkload_ != 0) {
        recording_.mark(tr("Workload: %1").arg(session_.workloadName()).toStdString());
    }
}

void RecordingController::askAndOpen() {
    askToOpen(window_, tr("Open a recording"), {fileFilter()},
              [this](const QString& name) { open(name.toStdString()); });
}

void RecordingController::open(const Path& file) {
    ReplayWindow::open(opening_, file, [this](Replay::Overview overview) {
        replays_.removeAll(nullptr);
        auto* window = new ReplayWindow(std::move(overview));
        replays_ << window;
        window->setAttribute(Qt::WA_DeleteOnClose);
        connect(window, &ReplayWindow::quitWanted, this, &RecordingController::quitWanted);
        window->resize(window_->size());
        window->show();
    });
}

} // namespace coreshield
