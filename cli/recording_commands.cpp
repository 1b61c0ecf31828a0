#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/monitor_output.h"
#include "cli/reports.h"
#include "cli/saving.h"
#include "cli/table.h"
#include "client/stop_request.h"
#include "recording/report/report.h"

namespace coreshield {
namespace {

using recording::Digest;

void checkOutput(const Options& options, const std::string& file, const OutputFormat& format) {
    if ((file == "-" || isStandardOutput(file)) && options.json) {
        throw Error(ErrorKind::InvalidArgument,
                    "--json needs standard output for itself. Name a file in place of \"-\".");
    }
    OutputFile::check(file, format);
}

Json aboutJson(const Digest& digest) {
    Json about = toJson(digest.recording.header());
    about["file"] = printable(digest.recording.file().native());
    about["complete"] = digest.recording.flaws().empty();
    about["from_seconds"] = digest.secondsAt(digest.range.fromNs);
    about["to_seconds"] = digest.secondsAt(digest.range.toNs);
    about["marks"] = toJson(digest.changeHistory.markers);
    return about;
}

void printAbout(const char* role, const Digest& digest, bool withOrigin = true) {
    const recording::Header& header = digest.recording.header();
    console::print("{}{}: {}\n", role, digest.name(), report::coverageOf(digest));
    for (const std::string& line : {header.label, header.machine.text()}) {
        if (withOrigin && !line.empty()) {
            console::print("  {}\n", line);
        }
    }
}

void printDigest(const Digest& digest) {
    printAbout("", digest);
    for (const recording::Marker& mark : digest.changeHistory.markers) {
        console::print("  At {:.0f} s: {}\n", digest.secondsAt(mark.monotonicNs), mark.text);
    }
    printSummary(digest.total, digest.recording.formatter());
    if (const auto& starts = digest.total.starts; starts && !starts->programs.empty()) {
        console::print("\nProgram starts: {}. --json and --perfetto list them.\n",
                       formatCount(starts->programs.size() + starts->unlisted));
    }
    if (!digest.changeHistory.intruders.intruders.empty()) {
        console::print("\nIntruding processes: {}. --json lists them.\n",
                       formatCount(digest.changeHistory.intruders.intruders.size()));
    }
}

/// The labels go last, as they can be long.
void printRows(const html::Rows& rows) {
    if (rows.size() > 1) {
        Table table({">" + rows[0][1], ">" + rows[0][2], ">" + rows[0][3], rows[0][0]});
        for (const auto& row : std::span(rows).subspan(1)) {
            table.add({row[1], row[2], row[3], row[0]});
        }
        console::print("\n");
        table.print("  ");
    }
}

} // namespace

int reportCommand(const Options& options) {
    std::vector<std::pair<Path, report::Format>> outputs;
    for (const auto& [file, format] :
         {std::pair(options.page, report::pageFormat), std::pair(options.csv, report::csvFormat),
          std::pair(options.perfetto, report::traceFormat)}) {
        if (file) {
            checkOutput(options, *file, format.file);
            const auto isSame = [name = *file](const auto& earlier) {
                return OutputFile::areOne(earlier.first, name);
            };
            if (std::ranges::any_of(outputs, isSame)) {
                throw Error(ErrorKind::InvalidArgument,
                            "{} is named for two formats. Give each its own file.",
                            printable(*file));
            }
            outputs.emplace_back(*file, format);
        }
    }
    const Digest digest(options.sources[0]);
    {
        const StopRequest interrupted;
        report::save(digest, outputs, [&] { return static_cast<bool>(interrupted); }, warn);
    }
    if (options.json) {
        Json document = summaryJson(digest.total, digest.changeHistory.missingHooks,
                                    digest.recording.formatter());
        document["recording"] = aboutJson(digest);
        document["intruders"] = toJson(digest.changeHistory.intruders.intruders);
        document["caveats"] = digest.caveats();
        printJson(document);
    } else if (outputs.empty()) {
        printDigest(digest);
    }
    std::ranges::for_each(digest.caveats(), warn);
    return exitDone;
}

int compareCommand(const Options& options) {
    if (options.page) {
        checkOutput(options, *options.page, report::pageFormat.file);
    }
    const Digest before(options.sources[0]);
    const Digest after(options.sources[1]);
    const auto comparison = report::Comparison::of(before, after);
    if (options.page) {
        save(*options.page, report::pageFormat.file,
             before.recording.access() & after.recording.access(),
             [&](OutputFile& file) { file.write(report::pageOf(before, after)); });
    }
    if (options.json) {
        Json document{{"before", aboutJson(before)}, {"after", aboutJson(after)}};
        document.update(toJson(comparison));
        printJson(document);
    } else if (!options.page) {
        printAbout("Before  ", before);
        printAbout("After   ", after, !report::haveOneOrigin(before, after));
        printRows(comparison.figureRows());
        printRows(comparison.missRows());
        printRows(comparison.causeRows());
    }
    std::ranges::for_each(comparison.caveats, warn);
    return exitDone;
}

} // namespace coreshield
