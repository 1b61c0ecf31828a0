#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/saving.h"
#include "cli/table.h"
#include "client/recommendation.h"
#include "system/reservation.h"
#include "system/self_placement.h"
#include "tools/bench/benchmark.h"
#include "tools/bench/exports.h"
#include "tools/bench/summary.h"
#include "tools/doctor/checks.h"

#include <unistd.h>

namespace coreshield {
namespace {

using Exports = std::vector<std::pair<Path, const bench::Export*>>;

/// Throws now, if one cannot be written after the runs.
Exports exportsOf(const Options& options) {
    Exports exports;
    for (const auto& [name, format] : {std::pair(options.jsonFile, &bench::jsonExport),
                                       std::pair(options.csv, &bench::csvExport),
                                       std::pair(options.markdown, &bench::markdownExport)}) {
        if (!name) {
            continue;
        }
        OutputFile::check(*name, format->file);
        const auto isSame = [&file = *name](const auto& other) {
            return OutputFile::areOne(file, other.first);
        };
        if (std::ranges::any_of(exports, isSame) ||
            (options.json && (*name == "-" || isStandardOutput(*name)))) {
            throw Error(ErrorKind::InvalidArgument, "Two outputs go to {}. Give each its own file.",
                        printable(*name));
        }
        exports.emplace_back(*name, format);
    }
    return exports;
}

/// Left to itself, it protects a whole core, and keeps the siblings of one thread idle.
void chooseCpus(const Options& options, bench::Plan& plan) {
    const CpuSet online = Machine::read().online;
    if (options.cpus) {
        plan.cpus = plan.reserved = parseCpusToProtect(*options.cpus, plan.protection);
    } else {
        plan.reserved = plan.onlyObserves && online.size() == 1
                            ? online
                            : parseCpusToProtect("auto", plan.protection);
        plan.cpus = {plan.reserved.list().back()};
    }
}

/// On a terminal's last line.
class ProgressBar {
public:
    explicit ProgressBar(bool isWanted) : isShown_(isWanted && isatty(STDERR_FILENO) != 0) {}

    void show(const bench::Progress& progress) const {
        constexpr int width = 20;
        if (isShown_ && progress.stage != bench::Progress::Stage::Authorizing) {
            // The line does not wrap, so that it can be written over.
            console::print(stderr, "\r\033[K\033[?7l[{:.<{}}] {}\033[?7h",
                           std::string(static_cast<std::size_t>(progress.share() * width), '#'),
                           width, progress.text());
        }
    }

    void clear() const { console::write(stderr, isShown_ ? "\r\033[K" : ""); }

private:
    bool isShown_;
};

void printResults(const bench::Results& results, std::FILE* stream) {
    for (std::size_t number = 0; const bench::Series& series : results.series) {
        if (series.runs.empty()) {
            continue;
        }
        console::print(stream, "Benchmark {}: {}\n", ++number, series.name);
        Table::ofFigures(tableOf(series)).print("  ", stream);
        for (const std::string& remark : remarksOn(series)) {
            console::print(stream, "  {}\n", remark);
        }
        console::print(stream, "\n");
    }
    console::print(stream, "Summary\n");
    for (const std::string& conclusion : conclusionsOf(results)) {
        console::print(stream, "  {}\n", conclusion);
    }
    console::print(stream, "  {}\n", conditionsOf(results));
    for (const std::string& caveat : results.caveats) {
        console::print(stream, "  {}\n", caveat);
    }
}

bench::Results measure(const bench::Plan& plan) {
    const ProgressBar bar(!plan.showsOutput);
    const StopRequest interrupted;
    const bench::Benchmark benchmark{
        plan,
        [&](const auto& request) {
            bar.clear();
            withPassword(request);
        },
        [&](const bench::Progress& progress, const bench::Results&) { bar.show(progress); },
        [&] { return static_cast<bool>(interrupted); }};
    benchmark.check();
    if (!plan.onlyObserves && !protectedCpus().includes(plan.reserved)) {
        warnOfCosts(
            attempt([&] { return Preview::of(plan.reserved, plan.protection); }).valueOr({}));
    }
    SelfPlacement().keepOff(plan.reserved);
    (void)std::signal(SIGCHLD, SIG_DFL);
    bench::Results results = benchmark.run();
    bar.clear();
    return results;
}

} // namespace

int benchCommand(const Options& options) {
    bench::Plan plan = options.bench;
    plan.protection = options.protection;
    plan.check();
    const Exports exports = exportsOf(options);
    plan.keepsOffStdout = options.json || std::ranges::any_of(exports, [](const auto& each) {
                              return each.first == "-" || isStandardOutput(each.first);
                          });
    chooseCpus(options, plan);
    if (plan.protection.empty()) {
        for (const doctor::Finding& finding : doctor::checkSpeed(SystemFiles("/"), plan.cpus)) {
            warn(finding.summary + " " + finding.fix);
        }
    }

    const bench::Results results = measure(plan);
    bool areSaved = true;
    if (!results.isEmpty()) {
        options.json ? console::write(stdout, bench::jsonExport.textOf(results))
                     : printResults(results, plan.keepsOffStdout ? stderr : stdout);
        console::flush();
        for (const auto& each : exports) { // One that fails does not cost the others.
            const auto saved = attempt([&] {
                save(each.first, each.second->file, {},
                     [&](OutputFile& file) { file.write(each.second->textOf(results)); });
            });
            if (!saved.ok()) {
                areSaved = false;
                warn(saved.message());
            }
        }
    }
    if (const auto& failure = results.failure) {
        const bool cannotProtect = failure->isAboutAuthorization() ||
                                   failure->kind() == ErrorKind::NoHelper ||
                                   failure->kind() == ErrorKind::Unsupported;
        throw Error(failure->kind(), "{}{}", failure->what(),
                    cannotProtect && !plan.onlyObserves ? " With --no-protect, it only observes."
                                                        : "");
    }
    return areSaved ? exitDone : exitFailed;
}

} // namespace coreshield
