#include "tools/lessons/run.h"

#include "base/clock.h"
#include "base/fields.h"
#include "base/translation.h"
#include "client/search_path.h"
#include "client/suspended_command.h"
#include "client/trace_session.h"
#include "system/machine.h"
#include "system/pidfd.h"
#include "system/reservation.h"
#include "system/self_placement.h"
#include "tools/lessons/load.h"

namespace coreshield::lessons {
namespace {

constexpr std::uint64_t lengthNs = 5'000'000'000;
constexpr std::uint64_t settlingNs = 1'000'000'000;
constexpr std::uint64_t longestStartNs = 60'000'000'000;

/// The scope of the throttled one goes when its process does.
std::vector<std::string> commandOf(const Run& run) {
    const Path beside =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("core-shieldctl");
    std::vector<std::string> words{exists(beside) ? beside.native() : "core-shieldctl",
                                   "spin",
                                   "--cpus",
                                   std::to_string(run.cpu),
                                   "--lesson",
                                   std::string(nameOf(run.lesson))};
    if (run.lesson == Lesson::Throttling) {
        words.insert(words.begin(), {"systemd-run", geteuid() == 0 ? "--system" : "--user",
                                     "--quiet", "--collect", "--scope", "--property=CPUQuota=20%"});
    }
    return words;
}

Error loadHasEnded(Lesson lesson) {
    return {ErrorKind::Failed,
            lesson == Lesson::Throttling
                ? translate("lessons",
                            "The lesson could not limit its program. That takes a systemd user "
                            "session with the cpu controller. Use the recorded run.")
                : translate("lessons", "The lesson's program ended early. Choose a CPU that you "
                                       "may use, or use the recorded run.")};
}

void check(const Run& run) {
    const Machine machine = Machine::read();
    machine.requireOnline({run.cpu});
    machine.requireHousekeeping({run.cpu}, protectedCpus() - CpuSet{run.cpu});
    if (protectedCpus().contains(run.cpu)) {
        throw Error(
            ErrorKind::Conflict,
            filled(translate("lessons", "A lesson needs an open core, and CPU %1 is protected. "
                                        "Release it, or choose another CPU."),
                   run.cpu));
    }
    if (run.lesson == Lesson::InterruptStorm && machine.tickless.contains(run.cpu)) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("lessons",
                             "CPU %1 is in nohz_full=, so the kernel would move this lesson's "
                             "timers away. Choose another CPU, or use the recorded run."),
                   run.cpu));
    }
#ifdef __aarch64__
    if (run.lesson == Lesson::TlbShootdown) {
        throw Error(ErrorKind::Unsupported,
                    translate("lessons", "An arm64 CPU flushes other TLBs without an interrupt, so "
                                         "there is nothing to trace. Use the recorded run."));
    }
#endif
    if (!findCommand(commandOf(run).front())) {
        throw loadHasEnded(run.lesson);
    }
    if (run.recording) {
        recording::Recorder::check(*run.recording);
    }
}

Sample measure(const Run& run, TraceSession& trace, const Pidfd& load) {
    const auto wait = [&](double share) {
        trace.pump();
        run.onProgress(share);
        if (!load.isAlive()) {
            throw loadHasEnded(run.lesson);
        }
        if (!trace.isLive()) {
            throw Error(
                ErrorKind::NoHelper,
                translate("lessons", "The Core Shield helper stopped. Start the lesson again."));
        }
    };
    for (const std::uint64_t limitNs = monotonicNs() + longestStartNs;
         TaskStat::read({load.pid(), load.pid()}).value_or(TaskStat{}).name != loadName; wait(0)) {
        if (monotonicNs() > limitNs) {
            throw loadHasEnded(run.lesson);
        }
    }
    for (const std::uint64_t settledNs = monotonicNs() + settlingNs; monotonicNs() < settledNs;) {
        wait(0);
    }
    if (run.recording) {
        trace.recording().begin(*run.recording, {.label = run.label, .cpus = {run.cpu}},
                                trace.status(), run.onRecordingNews);
    }
    const auto total = std::make_shared<Sample>();
    trace.onSample([total](const Sample& sample) { total->add(sample, 64); });
    for (std::uint64_t ns = 0; ns < lengthNs;
         ns = total->cpus.empty() ? 0 : total->cpus[0].intervalNs) {
        wait(secondsOf(ns) / secondsOf(lengthNs));
    }
    // Without the cpu controller, systemd accepts a quota and applies none.
    if (run.lesson == Lesson::Throttling && total->waits.value_or(Waits{}).throttledNs == 0) {
        throw loadHasEnded(run.lesson);
    }
    return *total;
}

} // namespace

Sample Run::perform() const {
    constexpr std::uint64_t thresholdNs = 500'000; // A storm's timelines would fill a recording.
    check(*this);
    SuspendedCommand command(
        commandOf(*this),
        {.ties = SuspendedCommand::Ties::Detached, .keepsOffStdout = true, .deathSignal = SIGKILL});
    SelfPlacement().sendHome(command.pid());
    const auto load = Pidfd::open(command.pid());
    if (!load) {
        throw loadHasEnded(lesson);
    }
    const Pidfd& process = *load;
    Client client;
    TraceSession trace(client);
    TraceOptions options{thresholdNs};
    if (deadlineNsOf(lesson) != 0) {
        options.cycles = CycleOptions{deadlineNsOf(lesson), loadName};
    }
    authorize([&] { trace.start({cpu}, command.pid(), options, [this] { onProgress(0); }); });
    command.start();
    const auto total = attempt([&] { return measure(*this, trace, process); });
    kill(static_cast<pid_t>(command.pid()), SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(static_cast<pid_t>(command.pid()), nullptr, 0));
    if (const std::string news = trace.recording().end().value(); !news.empty()) {
        onRecordingNews(news);
    }
    return total.value();
}

} // namespace coreshield::lessons
