#include "gui/session/launched_program.h"

#include "gui/style/format.h"

#include <QCoreApplication>
#include <QRegularExpression>
#include <fcntl.h>

namespace coreshield {
namespace {

constexpr int pipeBytes = 1 << 20;
constexpr std::size_t bytesKept = std::size_t{64} << 10;

} // namespace

/// The program outlives the window, and a pipe without a reader would end it. `tee -p` reads on.
LaunchedProgram::LaunchedProgram(QString name, std::vector<std::string> words)
    : name_(std::move(name)),
      relay_({"tee", "-p", "/dev/null"}, {.ties = SuspendedCommand::Ties::Detached,
                                          .input = toRelay_.reader.get(),
                                          .output = toWindow_.writer.get()}),
      command_(std::move(words),
               {.ties = SuspendedCommand::Ties::Detached, .output = toRelay_.writer.get()}) {
    toRelay_ = {};
    toWindow_.writer = {};
    fcntl(toWindow_.reader.get(), F_SETFL, O_NONBLOCK);
    fcntl(toWindow_.reader.get(), F_SETPIPE_SZ, pipeBytes);
    QObject::connect(&readable_, &QSocketNotifier::activated, &readable_, [this] { takeOutput(); });
}

void LaunchedProgram::start() {
    relay_.start();
    if (const auto failure = failureOf(attempt([this] { command_.start(); }))) {
        kill(static_cast<pid_t>(relay_.pid()), SIGKILL);
        waitpid(static_cast<pid_t>(relay_.pid()), nullptr, 0);
        throw Error(*failure);
    }
}

bool LaunchedProgram::poll() {
    int status = 0;
    const bool hasEnded = !waitStatus_ && waitpid(static_cast<pid_t>(pid()), &status, WNOHANG) != 0;
    waitStatus_ = hasEnded ? status : waitStatus_;
    relayHasEnded_ =
        relayHasEnded_ || waitpid(static_cast<pid_t>(relay_.pid()), nullptr, WNOHANG) != 0;
    takeOutput();
    return std::exchange(hasPrinted_, false) || hasEnded;
}

void LaunchedProgram::takeOutput() {
    static std::array<char, pipeBytes> buffer;
    const ssize_t bytes = read(toWindow_.reader.get(), buffer.data(), buffer.size());
    readable_.setEnabled(bytes != 0);
    hasPrinted_ = hasPrinted_ || bytes > 0;
    tail_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), bytesKept));
}

/// As a terminal would leave them: without colours, and with only the last state of a progress bar.
QStringList LaunchedProgram::lastLines() const {
    static const QRegularExpression unseen(
        QStringLiteral("^.*\r(?=[^\r])|\r+$|\x1b\\[[0-9;?]*[A-Za-z]"));
    QStringList lines = QString::fromLocal8Bit(QByteArrayView(tail_)).split(u'\n');
    if (lines.last().isEmpty()) {
        lines.removeLast();
    }
    lines = lines.last(std::min(lines.size(), linesKept));
    for (QString& line : lines) {
        line =
            qt(printable(line.remove(unseen).replace(u'\t', QStringLiteral("    ")).toStdString()));
    }
    return lines;
}

QString LaunchedProgram::endText() const {
    const int status = waitStatus_.value_or(0);
    return WIFEXITED(status)
               ? QCoreApplication::translate("LaunchedProgram", "exit status %1")
                     .arg(WEXITSTATUS(status))
               : QCoreApplication::translate("LaunchedProgram", "signal %1").arg(WTERMSIG(status));
}

} // namespace coreshield
