#pragma once

#include "client/child_process.h"
#include "client/client.h"
#include "dbus/bus.h"
#include "tests/support/simulated_kernel.h"

#include <thread>

namespace coreshield {

/// A dbus-daemon that is this process's system bus while it lives.
class PrivateBus {
public:
    explicit PrivateBus(const SimulatedKernel& machine);

private:
    std::optional<ChildProcess> daemon_;
};

/// Answers as polkitd does. The guest tests have the real one.
class StandInPolkit {
public:
    enum class Answer { Yes, No, Password, Dismissed, Failure };
    struct Question {
        std::string subject;
        std::string action;
        std::map<std::string, std::string> details;
        bool mayPrompt = false;
    };

    StandInPolkit();

    Bus bus;
    std::function<Answer(const Question&)> policy = [](const Question&) { return Answer::Yes; };
    std::vector<Question> questions;
};

/// The helper's whole service, in a thread, on a simulated kernel and a private bus.
class RunningHelper {
public:
    RunningHelper();
    RunningHelper(const RunningHelper&) = delete;
    RunningHelper& operator=(const RunningHelper&) = delete;
    ~RunningHelper();

    /// As `systemctl stop` does.
    void stop();

    /// Makes a call, such as `&Client::protect`, and waits for it.
    template <class T = std::monostate>
    Result<T> call(auto method, const auto&... arguments) {
        return attempt(
            [&] { return client.awaitWith<T>([this] { pump(); }, method, arguments...); });
    }
    Status status() { return call<Status>(&Client::status, Prompt::Never).value(); }
    /// Whether `condition` comes true within half a minute.
    bool eventually(const std::function<bool()>& condition);

    SimulatedKernel machine;
    PrivateBus bus{machine};
    StandInPolkit polkit;
    Client client;

private:
    void pump();

    std::thread service_;
};

} // namespace coreshield
