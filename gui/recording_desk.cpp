#include "gui/recording_desk.h"

#include "common/json.h"
#include "gui/desktop/exporting.h"
#include "gui/replay_window.h"
#include "gui/wording.h"

#include <QDateTime>
#include <QGuiApplication>
#include <QScopeGuard>
#include <QStandardPaths>

namespace coreshield {

Path RecordingDesk::sampleFile() {
    const QString name = QStringLiteral("core-shield/lab.csrec");
    const Path beside = Path(QCoreApplication::applicationDirPath().toStdString()).parent_path() /
                        "share" / name.toStdString();
    const QString elsewhere = QStandardPaths::locate(QStandardPaths::GenericDataLocation, name);
    return exists(beside) || elsewhere.isEmpty() ? beside : Path(elsewhere.toStdString());
}

QString RecordingDesk::fileFilter() {
    return QStringLiteral("%1 (*.%2)").arg(tr("Recording"), recording::usualSuffix);
}

RecordingDesk::RecordingDesk(Session& session, QWidget* window)
    : session_(session), window_(window) {
    connect(&session.link(), &HelperLink::sampled, this, &RecordingDesk::onSample);
    connect(&session.link(), &HelperLink::intrudersChanged, this,
            [this](const IntruderReport& news) { record({.intruders = news}); });
    connect(&session, &Session::stateChanged, this, &RecordingDesk::onState);
    connect(&session, &Session::ticked, this, [this] {
        if (recorder_) {
            Q_EMIT changed();
        }
    });
    connect(&session, &Session::selectionChanged, this,
            [this] { end(tr("Other CPUs were selected.")); });
}

RecordingDesk::~RecordingDesk() {
    blockSignals(true); // The window is half gone.
    recorder_.reset();
    qDeleteAll(std::exchange(replays_, {}));
}

std::optional<double> RecordingDesk::secondsRecorded() const {
    return recorder_ ? std::optional(secondsOf(recorder_->lengthNs())) : std::nullopt;
}

void RecordingDesk::toggle() {
    if (recorder_) {
        end();
        return;
    }
    askToSave(window_, tr("Record from now on"),
              QDateTime::currentDateTime().toString(u"'core-shield-'yyyyMMdd-HHmmss"),
              {fileFilter()}, OutputFormat::Earlier::Kept,
              [this](const QString& name, qsizetype) { begin(name.toStdString()); });
}

std::optional<Error> RecordingDesk::finish() {
    if (!recorder_) {
        return std::nullopt;
    }
    recorder_->finish();
    auto failure = recorder_->failure();
    end();
    return failure;
}

void RecordingDesk::begin(const Path& file) {
    try {
        recorder_ = std::make_unique<recording::Recorder>(
            file,
            recording::Header{.source = session_.whyNoEbpf() ? Source::Proc : Source::Ebpf,
                              .cpus = session_.selection(),
                              .machine = recording::MachineDescription::read()},
            [this](const std::string& news) { Q_EMIT succeeded(qt(news)); });
    } catch (const std::exception& exception) {
        Q_EMIT failed(qt(Error::from(exception).what()));
        return;
    }
    Q_EMIT failed({});
    lastStatus_.clear();
    lastWorkload_ = session_.workload();
    onState();
    Q_EMIT changed();
}

void RecordingDesk::end(const QString& why) {
    const auto recorder = std::move(recorder_);
    if (!recorder) {
        return;
    }
    recorder->finish();
    if (const auto& failure = recorder->failure()) {
        Q_EMIT failed(QString(why + u' ' + qt(failure->what())).trimmed());
    } else if (why.isEmpty()) {
        Q_EMIT succeeded(qt(recorder->outcome()));
    } else {
        Q_EMIT failed(tr("%1 That ended the recording. %2").arg(why, qt(recorder->outcome())));
    }
    Q_EMIT changed();
}

void RecordingDesk::record(const recording::Change& change) {
    if (recorder_) {
        recorder_->note(change);
    }
}

void RecordingDesk::onSample(const Sample& sample) {
    // The other way round, the helper is likely to come back, and the recording has a pause.
    if (recorder_ && recorder_->source() == Source::Proc && sample.source == Source::Ebpf) {
        end(tr("The figures now come from eBPF, and no longer from /proc."));
    }
    if (recorder_) {
        recorder_->add(sample);
        if (recorder_->failure()) {
            end();
        }
    }
}

void RecordingDesk::onState() {
    if (!recorder_) {
        return;
    }
    if (std::string status = toJson(session_.status()).dump(); status != lastStatus_) {
        lastStatus_ = std::move(status);
        record({.status = session_.status()});
    }
    if (std::exchange(lastWorkload_, session_.workload()) != session_.workload() &&
        lastWorkload_ != 0) {
        record({.mark = tr("Workload: %1").arg(session_.workloadName()).toStdString()});
    }
}

void RecordingDesk::askAndOpen() {
    askToOpen(window_, tr("Open a recording"), {fileFilter()},
              [this](const QString& name) { open(name.toStdString()); });
}

void RecordingDesk::open(const Path& file) {
    QGuiApplication::setOverrideCursor(Qt::WaitCursor);
    const auto restore = qScopeGuard(QGuiApplication::restoreOverrideCursor);
    try {
        replays_.removeAll(nullptr);
        auto* window = new ReplayWindow(file);
        replays_ << window;
        window->setAttribute(Qt::WA_DeleteOnClose);
        connect(window, &ReplayWindow::quitWanted, this, &RecordingDesk::quitWanted);
        window->resize(window_->size());
        window->show();
    } catch (const std::exception& exception) {
        Q_EMIT failed(qt(Error::from(exception).what()));
    }
}

} // namespace coreshield
