#pragma once

#include "client/suspended_command.h"

#include <QSocketNotifier>
#include <QStringList>

namespace coreshield {

/// A command that the window has started, with the end of its output and how it ended.
class LaunchedProgram {
public:
    static constexpr qsizetype linesKept = 200;

    /// It holds still until start().
    LaunchedProgram(QString name, std::vector<std::string> words);

    Pid pid() const { return command_.pid(); }
    const QString& name() const { return name_; }
    void start();
    /// Takes in its end. Says whether that has come, or more output, since the last call.
    bool poll();

    /// Of standard output and standard error, safe to show.
    QStringList lastLines() const;
    /// Empty while it runs.
    const std::optional<int>& waitStatus() const { return waitStatus_; }
    /// "exit status 3" or "signal 9"
    QString endText() const;
    /// Whether it and its output have both ended.
    bool isOver() const { return waitStatus_ && relayHasEnded_; }

private:
    void takeOutput();

    QString name_;
    Pipe toRelay_ = Pipe::open();
    Pipe toWindow_ = Pipe::open();
    SuspendedCommand relay_;
    SuspendedCommand command_;
    QSocketNotifier readable_{toWindow_.reader.get(), QSocketNotifier::Read};
    std::string tail_;
    bool hasPrinted_ = false;
    std::optional<int> waitStatus_;
    bool relayHasEnded_ = false;
};

} // namespace coreshield
