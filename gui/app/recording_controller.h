#pragma once

#include "client/live_recording.h"
#include "gui/session/session.h"
#include "gui/widgets/background_job.h"

#include <QPointer>
#include <QWidget>

namespace coreshield {

/// Records the session on request, and opens recordings, each in a window of its own.
class RecordingController : public QObject {
    Q_OBJECT

public:
    static QString fileFilter();

    RecordingController(Session& session, QWidget* window);
    ~RecordingController() override;

    /// Asks for a file and begins, or else ends.
    void toggle();
    /// For when the window quits, and can no longer show a failure.
    std::optional<Error> finish() { return end(); }
    void askAndOpen();
    void open(const Path& file);
    /// Empty while it is not recording.
    std::optional<double> secondsRecorded() const;

Q_SIGNALS:
    void changed();
    void failed(const QString& explanation);
    void succeeded(const QString& news);
    /// In a recording's window.
    void quitWanted();

private:
    void begin(const Path& file);
    /// `why`, if the user did not ask for it.
    std::optional<Error> end(const QString& why = {});

    void onSample(const Sample& sample);
    void onState();

    Session& session_;
    QWidget* window_;
    LiveRecording recording_;
    Pid lastWorkload_ = 0;
    QList<QPointer<QWidget>> replays_;
    BackgroundJob opening_{window_};
};

} // namespace coreshield
