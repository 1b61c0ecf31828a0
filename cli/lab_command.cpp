#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "cli/saving.h"
#include "cli/table.h"
#include "client/recommendation.h"
#include "client/stop_request.h"
#include "system/reservation.h"
#include "system/self_placement.h"
#include "tools/lab/experiment.h"
#include "tools/lab/lesson.h"
#include "tools/lab/page.h"

#include <fmt/format.h>

#include <thread>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr OutputFormat labPageFormat{"a page of the lab", lab::isPage, OutputFormat::Earlier::Kept};

Cpu chooseCpu(const Options& options) {
    if (options.cpus) {
        return parseOneCpu(*options.cpus, "The lab uses").list().front();
    }
    const Topology topology = Topology::read();
    NoiseMeter meter;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    const auto advice = Recommendation::find(topology, meter.read(topology.machine.online),
                                             protectedCpus() | foreignCpus());
    if (!advice) {
        throw Error(ErrorKind::Conflict, "The lab needs two CPUs that are online and not "
                                         "protected. See \"core-shieldctl status\".");
    }
    warn(fmt::format("Using {}. {}", advice->cpus.label(), advice->reason()));
    return advice->cpus.list().back();
}

/// On standard error: each step as it begins, and on a terminal a live line too.
class ProgressPrinter {
public:
    void closeLine() {
        if (std::exchange(lineIsOpen_, false)) {
            console::print(stderr, "\r\033[K");
        }
    }

    void operator()(const lab::Progress& progress) {
        const auto& steps = progress.findings.steps;
        closeLine();
        if (std::exchange(told_, steps.size()) != steps.size()) {
            console::print(stderr, "\nStep {} of {}: {}\n{}\n", steps.size(), lab::allSteps.size(),
                           titleOf(steps.back().step), wrapped(explanationOf(steps.back().step)));
        }
        if (progress.stage == lab::Progress::Stage::Measuring && !steps.back().moments.empty() &&
            isatty(STDERR_FILENO) != 0) {
            console::print(stderr, "Ownership {}; {:.0f}% done. Ctrl-C cancels.",
                           formatShare(steps.back().ownership), 100 * progress.share());
            lineIsOpen_ = true;
        }
    }

private:
    std::size_t told_ = 0;
    bool lineIsOpen_ = false;
};

void printFindings(const lab::Findings& findings) {
    std::vector<std::string> headings{""};
    for (const lab::Step step : lab::allSteps) {
        headings.push_back(">" + titleOf(step));
    }
    Table table(headings);
    for (const auto& [label, cells] : tableOf(findings)) {
        table.add({label, cells[0], cells[1], cells[2]});
    }
    console::print("\n");
    table.print();
    for (const std::string& paragraph : conclusionsOf(findings)) {
        console::print("\n{}\n", wrapped(paragraph));
    }
}

lab::Findings perform(lab::Experiment experiment) {
    const StopRequest interrupted;
    experiment.isCancelled = [&] { return static_cast<bool>(interrupted); };
    const auto outcome = attempt([&] { return experiment.run(); });
    if (!outcome.ok() && !outcome.failedWith(ErrorKind::TryAgain) && interrupted) {
        throw Error(ErrorKind::Failed,
                    "The lab was cancelled. Nothing is left running or protected.");
    }
    return outcome.value();
}

} // namespace

int labCommand(const Options& options) {
    if (options.lesson) {
        return lessonCommand(options, chooseCpu(options));
    }
    if (options.page) {
        // Here "-" is a file like any other.
        OutputFile::check(Path(".") / *options.page, labPageFormat);
        if (options.recording &&
            OutputFile::areOne(Path(".") / *options.page, *options.recording)) {
            throw Error(ErrorKind::InvalidArgument,
                        "--html and --record name one file. Give each its own.");
        }
    }
    ProgressPrinter printer;
    const lab::Experiment experiment{.cpu = chooseCpu(options),
                                     .stepLength = std::chrono::duration<double>(
                                         options.seconds.value_or(lab::usualStep.count())),
                                     .authorize = withPassword,
                                     .onProgress = std::ref(printer),
                                     .recording = options.recording,
                                     .label = options.label,
                                     .onRecordingNews = [&printer](const std::string& news) {
                                         printer.closeLine();
                                         warn(news);
                                     }};
    experiment.check();
    for (const PinnedTask& task : AffectedPrograms::find({experiment.cpu}).pinned) {
        warn(fmt::format("{} is pinned there, and will be disturbed.", task.label()));
    }
    SelfPlacement().keepOff({experiment.cpu});

    const lab::Findings findings = perform(experiment);
    options.json ? printJson(toJson(findings)) : printFindings(findings);
    if (options.page) {
        console::flush(); // The file may be the same.
        save(Path(".") / *options.page, labPageFormat, {},
             [&](OutputFile& file) { file.write(pageOf(findings)); });
    }
    return exitDone;
}

} // namespace coreshield
