#include "tools/bench/exports.h"

#include "base/json.h"
#include "base/text.h"
#include "base/translation.h"

#include <cmath>
#include <ranges>

namespace coreshield::bench {
namespace {

constexpr std::string_view csvHeadings = "command,mean,stddev,median,user,system,min,max";

auto measuredIn(const Results& results) {
    return results.series |
           std::views::filter([](const Series& each) { return !each.runs.empty(); });
}

double meanOf(const Series& series, std::uint64_t Run::* time) {
    return Statistics::of(timesOf(series.counted(), time)).mean;
}

Json jsonOf(const Run& run) {
    const Stolen stolen = run.stolen.value_or(Stolen{});
    const auto ifMeasured = [&](const Json& value) { return run.stolen ? value : Json(); };
    return {{"wall_ns", run.wallNs},
            {"stolen_ns", ifMeasured(stolen.ns)},
            {"disturbed", ifMeasured(run.isDisturbed)},
            {"cause", ifMeasured(toJson(stolen.largest.cause))},
            {"name", ifMeasured(stolen.largest.name)},
            {"cause_ns", ifMeasured(stolen.largest.ns)},
            {"slow", ifMeasured(run.isSlow)},
            {"exit_code", run.exitCode},
            {"leftovers", run.leftovers}};
}

Json jsonOf(const Series& series, bool isProtected) {
    Json entry{{"command", series.name}};
    entry.update(toJson(series.result()));
    entry["user"] = meanOf(series, &Run::userNs);
    entry["system"] = meanOf(series, &Run::systemNs);
    entry["times"] = timesOf(series.counted());
    for (const Run& run : series.counted()) {
        entry["exit_codes"].push_back(run.exitCode);
    }
    entry["protected"] = isProtected && !series.isControl;
    entry["all_runs"] = toJson(series.ofAll());
    for (const Run& run : series.runs) {
        entry["runs"].push_back(jsonOf(run));
    }
    return entry;
}

std::string jsonTextOf(const Results& results) {
    Json document{{"results", Json::array()},
                  {"comparisons", Json::array()},
                  {"cpus", toJson(results.cpus)},
                  {"shell_ns", results.shellNs},
                  {"caveats", results.caveats},
                  {"failure", results.failure ? Json(results.failure->what()) : Json()}};
    for (const Series& series : measuredIn(results)) {
        document["results"].push_back(jsonOf(series, results.isProtected));
    }
    for (const auto& [slower, fastest, ratio] : results.comparisons()) {
        if (ratio) {
            document["comparisons"].push_back({{"command", slower.name},
                                               {"fastest", fastest.name},
                                               {"ratio", ratio->value},
                                               {"low", ratio->low},
                                               {"high", ratio->high},
                                               {"confidence", Ratio::confidence},
                                               {"different", ratio->showsADifference()}});
        }
    }
    return document.dump(2) + "\n";
}

std::string csvOf(const Results& results) {
    std::string text = fmt::format("{}\n", csvHeadings);
    for (const Series& series : measuredIn(results)) {
        const Statistics wall = series.result();
        text += fmt::format("{},{},{},{},{},{},{},{}\n", tableCell(series.name), wall.mean,
                            wall.stddev.value_or(0), wall.median, meanOf(series, &Run::userNs),
                            meanOf(series, &Run::systemNs), wall.min, wall.max);
    }
    return text;
}

/// Within a cell of a table, whatever backticks and bars it has.
std::string asCode(std::string_view text) {
    std::string fence = "`";
    while (text.find(fence) != std::string_view::npos) {
        fence += '`';
    }
    std::string escaped;
    for (const char each : text) {
        escaped += each == '|' ? "\\|" : std::string(1, each);
    }
    return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", escaped);
}

/// As hyperfine gives it: with the two standard deviations, and not as a confidence interval.
std::string relativeText(const Statistics& own, const Statistics& fastest, bool isFastest) {
    if (fastest.mean <= 0) {
        return isFastest ? "1.00" : "inf";
    }
    const double ratio = own.mean / fastest.mean;
    return isFastest || !own.stddev || !fastest.stddev
               ? fmt::format("{:.2f}", ratio)
               : fmt::format(
                     "{:.2f} ± {:.2f}", ratio,
                     ratio * std::hypot(*own.stddev / own.mean, *fastest.stddev / fastest.mean));
}

std::string markdownOf(const Results& results) {
    std::vector<Statistics> all;
    for (const Series& series : measuredIn(results)) {
        all.push_back(series.result());
    }
    const double first = all.empty() ? 1 : all[0].mean;
    const std::size_t unit = (first < 1 ? 1U : 0U) + (first < 1e-3 ? 1U : 0U);
    const auto timeText = [&](double seconds) {
        return fmt::format("{:.{}f}", seconds * std::pow(1000, unit), unit == 0 ? 3 : 1);
    };
    std::string text = fmt::format("| Command | Mean [{0}] | Min [{0}] | Max [{0}] | Relative |\n"
                                   "|:---|---:|---:|---:|---:|\n",
                                   std::array{"s", "ms", "µs"}.at(unit));
    const auto fastest = std::ranges::min_element(all, {}, &Statistics::mean);
    auto wall = all.begin();
    for (const Series& series : measuredIn(results)) {
        text += fmt::format(
            "| {} | {}{} | {} | {} | {} |\n", asCode(series.name), timeText(wall->mean),
            wall->stddev ? " ± " + timeText(wall->stddev.value_or(0)) : "", timeText(wall->min),
            timeText(wall->max), relativeText(*wall, *fastest, wall == fastest));
        ++wall;
    }
    return text;
}

} // namespace

constexpr Export jsonExport{
    {CORE_SHIELD_TEXT("files", "a benchmark's results as JSON"),
     [](std::string_view start) { return start.starts_with("{\n  \"results\": ["); }},
    jsonTextOf};
constexpr Export csvExport{{CORE_SHIELD_TEXT("files", "a benchmark's results as CSV"),
                            [](std::string_view start) { return start.starts_with(csvHeadings); }},
                           csvOf};
constexpr Export markdownExport{
    {CORE_SHIELD_TEXT("files", "a benchmark's results as Markdown"),
     [](std::string_view start) { return start.starts_with("| Command | Mean ["); }},
    markdownOf};

} // namespace coreshield::bench
