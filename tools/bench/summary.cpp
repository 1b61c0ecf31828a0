#include "tools/bench/summary.h"

#include "base/text.h"
#include "base/translation.h"

#include <cmath>

namespace coreshield::bench {
namespace {

std::string timeText(double seconds) {
    return formatDuration(static_cast<std::uint64_t>(std::llround(seconds * 1e9)));
}

std::string factorText(double factor, int digits) {
    std::string text = fmt::format("{:.{}f}", factor, digits);
    const std::size_t point = text.find('.');
    return point != std::string::npos ? text.replace(point, 1, language().decimalMark) : text;
}

std::vector<std::string> rowOf(const std::string& label, const std::vector<Run>& runs) {
    const Statistics wall = Statistics::of(timesOf(runs));
    std::vector<double> stolen;
    for (const Run& run : runs) {
        if (run.stolen) {
            stolen.push_back(static_cast<double>(run.stolen->ns) / 1e9);
        }
    }
    return {label,
            formatCount(runs.size()),
            timeText(wall.mean),
            wall.stddev ? timeText(*wall.stddev) : "–",
            timeText(wall.min),
            timeText(wall.max),
            timeText(Statistics::of(timesOf(runs, &Run::userNs)).mean),
            timeText(Statistics::of(timesOf(runs, &Run::systemNs)).mean),
            stolen.empty() ? "–" : timeText(Statistics::of(stolen).mean)};
}

/// The worst few, in their order.
void listRuns(const Series& series, bool Run::* isListed, const std::string& more,
              std::vector<std::string>& remarks) {
    constexpr std::size_t most = 8;
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < series.runs.size(); ++index) {
        if (series.runs[index].*isListed) {
            indexes.push_back(index);
        }
    }
    const std::size_t count = indexes.size();
    std::ranges::stable_sort(indexes, std::greater{},
                             [&](std::size_t index) { return series.runs[index].wallNs; });
    indexes.resize(std::min(count, most));
    std::ranges::sort(indexes);
    for (const std::size_t index : indexes) {
        remarks.push_back(describe(series, index));
    }
    if (count > most) {
        remarks.push_back(filled(more, formatCount(count - most)));
    }
}

std::string verdictOf(const Results::Comparison& pair) {
    const auto& [slower, fastest, ratio] = pair;
    if (!ratio) {
        return filled(translate("bench", "To compare '%1' and '%2', each needs two runs."),
                      fastest.name, slower.name);
    }
    if (std::isinf(ratio->high)) {
        return filled(
            ratio->showsADifference()
                ? translate("bench", "'%1' ran faster than '%2', with 99% confidence. It is too "
                                     "short or too unsteady to say by what factor.")
                : translate("bench", "No difference shown between '%1' and '%2'. They are too "
                                     "short or too unsteady for a ratio."),
            fastest.name, slower.name);
    }
    const int digits = ratio->high - ratio->low < 0.05 ? 3 : 2;
    const std::string low = factorText(ratio->low, digits);
    const std::string high = factorText(ratio->high, digits);
    return ratio->showsADifference()
               ? filled(translate(
                            "bench",
                            "'%1' ran %3 times as fast as '%2' (%4 to %5, with 99% confidence)."),
                        fastest.name, slower.name, factorText(ratio->value, digits), low, high)
               : filled(translate("bench", "No difference shown: '%1' ran %3 to %4 times as fast "
                                           "as '%2', with 99% confidence."),
                        fastest.name, slower.name, low, high);
}

std::optional<std::string> effectOfProtection(const Series& guarded, const Series& control) {
    const Statistics with = guarded.ofAll();
    const Statistics without = control.ofAll();
    if (!with.stddev || !without.stddev) {
        return std::nullopt;
    }
    const auto disturbed = [](const Series& each) {
        return filled(translate("bench", "%1 of %2"),
                      formatCount(each.runs.size() - each.undisturbed()),
                      formatCount(each.runs.size()));
    };
    return filled(
        translate("bench",
                  "With protection, the standard deviation of '%1' went from %2 to %3, its mean "
                  "from %4 to %5, and its disturbed runs from %6 to %7."),
        guarded.name, timeText(*without.stddev), timeText(*with.stddev), timeText(without.mean),
        timeText(with.mean), disturbed(control), disturbed(guarded));
}

} // namespace

std::vector<std::vector<std::string>> tableOf(const Series& series) {
    std::vector<std::vector<std::string>> rows{
        {"", translate("bench", "Runs"), translate("bench", "Mean"),
         translate("bench", "Std. dev."), translate("bench", "Min"), translate("bench", "Max"),
         translate("bench", "User"), translate("bench", "System"), translate("bench", "Stolen")}};
    if (series.leavesOutDisturbed()) {
        rows.push_back(rowOf(translate("bench", "Undisturbed"), series.counted()));
    }
    rows.push_back(rowOf(translate("bench", "All runs"), series.runs));
    return rows;
}

std::string describe(const Series& series, std::size_t index) {
    const Run& run = series.runs.at(index);
    const std::string number = formatCount(index + 1);
    const std::string wall = formatDuration(run.wallNs);
    if (!run.stolen) {
        return filled(translate("bench", "Run %1 took %2."), number, wall);
    }
    const std::string stolen = formatDuration(run.stolen->ns);
    const Delay& largest = run.stolen->largest;
    if (run.isSlow && run.stolen->ns == 0) {
        return filled(translate("bench", "Run %1 was slow, %2, with nothing stolen."), number,
                      wall);
    }
    if (!run.isDisturbed) {
        return filled(run.isSlow
                          ? translate("bench", "Run %1 was slow, %2, though only %3 was stolen.")
                          : translate("bench", "Run %1 took %2, of which %3 was stolen."),
                      number, wall, stolen);
    }
    return filled(largest.ns * 10 >= run.stolen->ns * 9
                      ? translate("bench", "Run %1: %3 lost to %4.")
                      : translate("bench", "Run %1: %2 lost, of which %3 to %4."),
                  number, stolen, formatDuration(largest.ns), largest.label());
}

std::vector<std::string> remarksOn(const Series& series) {
    std::vector<std::string> remarks;
    const auto count = [&](const auto& test) {
        return static_cast<std::size_t>(std::ranges::count_if(series.runs, test));
    };
    const std::size_t all = series.runs.size();
    const std::size_t disturbed = all - series.undisturbed();
    if (disturbed == 0 && count([](const Run& run) { return run.stolen.has_value(); }) == all) {
        remarks.push_back(translate("bench", "No run was disturbed."));
    } else if (disturbed > 0 && !series.isControl && !series.leavesOutDisturbed()) {
        remarks.push_back(translate(
            "bench", "Too few runs were undisturbed, so the result is that of all runs."));
    }
    listRuns(series, &Run::isDisturbed, translate("bench", "More disturbed runs: %1."), remarks);
    listRuns(series, &Run::isSlow, translate("bench", "More slow runs: %1."), remarks);
    if (count(&Run::isSlow) > 0) {
        remarks.push_back(translate(
            "bench", "Slow runs count. Look for a cold cache, a wait for the disk, a change "
                     "of frequency, a busy sibling or a hypervisor."));
    }
    if (const std::size_t failed = count([](const Run& run) { return run.exitCode != 0; })) {
        remarks.push_back(
            filled(translate("bench", "The command failed in %1 of %2 runs, which count too."),
                   formatCount(failed), formatCount(all)));
    }
    if (const std::size_t untidy = count([](const Run& run) { return run.leftovers > 0; })) {
        remarks.push_back(filled(
            translate("bench", "It left processes running in %1 of %2 runs. They were killed, "
                               "and are not timed. Start a server with --setup."),
            formatCount(untidy), formatCount(all)));
    }
    return remarks;
}

std::vector<std::string> conclusionsOf(const Results& results) {
    std::vector<std::string> conclusions;
    for (const Results::Comparison& pair : results.comparisons()) {
        conclusions.push_back(verdictOf(pair));
    }
    if (!conclusions.empty() && results.comparesAllRuns()) {
        conclusions.push_back(translate("bench", "That compares all runs, disturbed or not, since "
                                                 "a command had too few undisturbed ones."));
    }
    constexpr double shortSeconds = 5e-3;
    const auto isShort = [](const Series& each) {
        return !each.runs.empty() && each.result().mean < shortSeconds;
    };
    if (results.shellNs > 0 && std::ranges::any_of(results.series, isShort)) {
        conclusions.push_back(translate(
            "bench",
            "A command took under 5 ms, so the estimate for the shell can distort its time, "
            "beyond any interval given here. Use --shell none."));
    }
    const std::size_t half = results.series.size() / 2;
    for (std::size_t index = 0; index < half && results.series.back().isControl; ++index) {
        if (const auto effect =
                effectOfProtection(results.series[index], results.series[half + index])) {
            conclusions.push_back(*effect);
        }
    }
    return conclusions;
}

std::string conditionsOf(const Results& results) {
    std::string place =
        filled(results.isProtected ? translate("bench", "Measured on %1, protected.")
                                   : translate("bench", "Measured on %1, not protected."),
               results.cpus.label());
    if (results.cpus.size() == 1) {
        place = filled(translate("bench", "%1 Threads and pipelines share that one CPU."), place);
    }
    return results.shellNs == 0
               ? place
               : filled(
                     translate("bench",
                               "%1 Starting the shell takes an estimated %2, which is subtracted."),
                     place, formatDuration(results.shellNs));
}

} // namespace coreshield::bench
