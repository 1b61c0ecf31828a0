#include "cli/password.h"

#include "client/child_process.h"
#include "client/stop_request.h"

#include <fcntl.h>
#include <memory>
#include <termios.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// pkttyagent, for this process alone. The password never passes through core-shieldctl.
class TerminalAgent {
public:
    explicit TerminalAgent(FileDescriptor terminal) : terminal_(std::move(terminal)) {
        tcgetattr(terminal_.get(), &modes_);
        Pipe ready = Pipe::open();
        const std::string parent = std::to_string(getpid());
        const std::string notify = std::to_string(ready.writer.get());
        agent_ = std::make_unique<ChildProcess>("Cannot start pkttyagent", SIGTERM, [&] {
            fcntl(ready.writer.get(), F_SETFD, 0);
            dup2(terminal_.get(), STDOUT_FILENO); // Standard output may be a JSON document.
            execlp("pkttyagent", "pkttyagent", "--process", parent.c_str(), "--notify-fd",
                   notify.c_str(), nullptr);
        });
        ready.writer = {};
        char byte = 0; // The agent closes its end once it has registered.
        TEMP_FAILURE_RETRY(read(ready.reader.get(), &byte, 1));
    }
    TerminalAgent(const TerminalAgent&) = delete;
    TerminalAgent& operator=(const TerminalAgent&) = delete;

    ~TerminalAgent() {
        agent_->end(SIGTERM);
        if (tcgetpgrp(terminal_.get()) == getpgrp()) { // It may have died with echo off.
            tcsetattr(terminal_.get(), TCSANOW, &modes_);
        }
    }

private:
    FileDescriptor terminal_;
    termios modes_{};
    std::unique_ptr<ChildProcess> agent_;
};

} // namespace

void withPassword(const std::function<void()>& request) {
    const Result<> first = attempt(request);
    FileDescriptor terminal(open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY));
    if (!first.failedWith(ErrorKind::NoAgent) || !terminal) {
        first.value();
        return;
    }
    const TerminalAgent agent(std::move(terminal));
    const StopRequest interrupted; // Ctrl-C ends the agent, and polkit then refuses.
    const Result<> second = attempt(request);
    if (!second.ok() && interrupted) {
        throw Error::cancelledPrompt();
    }
    second.value();
}

ProtectJob::Outcome ask(Client& client, const ProtectJob& job) {
    std::optional<ProtectJob::Outcome> outcome;
    const auto asked = attempt([&] {
        withPassword([&] { // What has worked can be asked for again.
            outcome = client.await<ProtectJob::Outcome>(protectAndAdmit, job, Prompt::IfNeeded);
            if (const auto failure = outcome->failure()) {
                throw Error(*failure);
            }
        });
    });
    if (!outcome) {
        throw Error(*asked.error());
    }
    if (asked.failedWith(ErrorKind::Cancelled)) { // Ctrl-C at the prompt is not a refusal.
        std::ranges::replace_if(
            outcome->admissions,
            [](const Result<>& each) { return !each.ok() && each.error()->isAboutAuthorization(); },
            asked);
    }
    return *outcome;
}

} // namespace coreshield
