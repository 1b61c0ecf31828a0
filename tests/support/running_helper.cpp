#include "tests/support/running_helper.h"

#include "helper/service/service.h"

#include <csignal>

namespace coreshield {

using namespace std::chrono_literals;

PrivateBus::PrivateBus(const SimulatedKernel& machine) {
    const std::string address = "unix:path=" + (machine.root / "bus").native();
    machine.put("bus.conf", "<busconfig><listen>" + address + R"(</listen><policy context="default">
        <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
        </policy></busconfig>)");
    const std::string configuration = "--config-file=" + (machine.root / "bus.conf").native();
    Pipe ready = Pipe::open();
    daemon_.emplace("Cannot fork", SIGKILL, [&] {
        dup2(ready.writer.get(), STDOUT_FILENO);
        execlp("dbus-daemon", "dbus-daemon", "--print-address", configuration.c_str(), nullptr);
    });
    ready.writer = {};
    if (std::array<char, 512> printed{};
        read(ready.reader.get(), printed.data(), printed.size()) <= 0) {
        throw Error(ErrorKind::Failed, "dbus-daemon did not start.");
    }
    setenv("DBUS_SYSTEM_BUS_ADDRESS", address.c_str(), 1); // NOLINT(concurrency-mt-unsafe)
}

StandInPolkit::StandInPolkit() {
    static constexpr std::array members{
        Member{Member::Kind::method, "CheckAuthorization", "(sa{sv})sa{ss}us",
               "subject action details flags id", "(bba{ss})", "result"}};
    const auto check = [this](sdbus::MethodCall& call) {
        sdbus::Struct<std::string, std::map<std::string, sdbus::Variant>> subject;
        Question question;
        std::uint32_t flags = 0;
        call >> subject >> question.action >> question.details >> flags;
        question.subject = subject.get<0>() + " " + subject.get<1>().at("name").get<std::string>();
        question.mayPrompt = flags != 0;
        const Answer answer = policy(questions.emplace_back(question));
        if (answer == Answer::Failure) {
            throw Error(ErrorKind::Failed, "A rule has failed.");
        }
        std::map<std::string, std::string> details;
        if (answer == Answer::Dismissed) {
            details["polkit.dismissed"] = "true";
        }
        sdbus::MethodReply reply = call.createReply();
        reply << sdbus::make_struct(answer == Answer::Yes, answer == Answer::Password, details);
        reply.send();
    };
    bus.serve({"org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority",
               "org.freedesktop.PolicyKit1.Authority"},
              members, {{"CheckAuthorization", check}});
}

RunningHelper::RunningHelper() {
    create_directory(machine.root / "run");
    service_ = std::thread([this] { Service(machine.root / "run", 4).run(); });
    eventually([this] { return call<Status>(&Client::status, Prompt::Never).ok(); });
    polkit.questions.clear();
}

RunningHelper::~RunningHelper() {
    stop();
}

void RunningHelper::stop() {
    if (service_.joinable()) {
        // The service has blocked it in that thread, and reads it there.
        pthread_kill(service_.native_handle(), SIGINT);
        service_.join();
    }
}

bool RunningHelper::eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (!condition() && std::chrono::steady_clock::now() < deadline) {
        pump();
    }
    return condition();
}

void RunningHelper::pump() {
    client.pump(10ms, polkit.bus.nextWait().descriptor.fd);
    polkit.bus.pump(0ms);
}

} // namespace coreshield
