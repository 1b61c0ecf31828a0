// What stands around the window in the guest: a polkit agent, and programs.
#pragma once

#include "system/process.h"
#include "tests/support/window_parts.h"

#include <QProcess>
#include <QTest>
#include <csignal>
#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

namespace coreshield {

/// polkit's own text agent, on a terminal that the test types into.
class Agent {
public:
    Agent() {
        Pipe ready = Pipe::open();
        const auto subject = std::to_string(getpid());
        const auto notify = std::to_string(ready.writer.get());
        int terminal = -1;
        pid_ = forkpty(&terminal, nullptr, nullptr, nullptr);
        if (pid_ == 0) {
            fcntl(ready.writer.get(), F_SETFD, 0);
            execlp("pkttyagent", "pkttyagent", "--process", subject.c_str(), "--notify-fd",
                   notify.c_str(), nullptr);
            _exit(127);
        }
        terminal_ = FileDescriptor(terminal);
        fcntl(terminal, F_SETFL, O_NONBLOCK);
        ready.writer = {};
        char byte = 0;
        QCOMPARE(read(ready.reader.get(), &byte, 1), 0);
    }
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    const QByteArray& screen() {
        for (char byte = 0; read(terminal_.get(), &byte, 1) == 1;) {
            screen_ += byte;
        }
        return screen_;
    }

    qsizetype prompts() { return screen().count("Password:"); }

    /// The agent turns the echo off after it has prompted, which discards what was typed so far.
    void type(const QByteArray& line) {
        EVENTUALLY(!echoes());
        QCOMPARE(write(terminal_.get(), line.data(), static_cast<std::size_t>(line.size())),
                 line.size());
    }

private:
    bool echoes() const {
        termios modes{};
        return tcgetattr(terminal_.get(), &modes) != 0 || (modes.c_lflag & ECHO) != 0;
    }

    pid_t pid_ = 0;
    FileDescriptor terminal_;
    QByteArray screen_;
};

class Load : public QProcess {
public:
    explicit Load(const QString& command) { startCommand(command); }
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;
    ~Load() override {
        terminate(); // timeout(1) passes this on to all that it started.
        waitForFinished();
    }

    Pid pid() const { return static_cast<Pid>(processId()); }
};

} // namespace coreshield
