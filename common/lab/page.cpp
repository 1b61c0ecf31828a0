#include "common/lab/page.h"

#include "common/lab/lesson.h"
#include "common/text.h"
#include "common/translation.h"

#include <fmt/chrono.h>

namespace coreshield::lab {
namespace {

constexpr const char* style = R"(
:root { color-scheme: light dark; --line: #8884; --measured: #d55e00; --estimated: #56b4e9 }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: 0 } h2 { font-size: 1.15em; margin-top: 1.8em } small { opacity: .75 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3em .6em; border-bottom: 1px solid var(--line); text-align: right }
th:first-child { text-align: left; font-weight: normal } dt { font-weight: bold }
svg { width: 100%; font-size: 14px; fill: currentColor } line { stroke: var(--line) }
polyline { fill: none; stroke: #009e73; stroke-width: 2; stroke-linejoin: round }
)";

constexpr double chartWidth = 860;

std::string escaped(std::string_view text) {
    std::string html;
    for (const char each : text) {
        const bool special = std::string_view("&<>\"'").find(each) != std::string_view::npos;
        html += special ? fmt::format("&#{};", int{each}) : std::string(1, each);
    }
    return html;
}

std::string element(const char* name, std::string_view text) {
    return fmt::format("<{0}>{1}</{0}>\n", name, escaped(text));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                       escaped(text));
}

std::string figure(const std::string& title, double height, const std::string& drawing) {
    return fmt::format("{}<svg role='img' aria-label='{}' viewBox='0 0 {} {}'>\n{}</svg>\n",
                       element("h2", title), escaped(title), chartWidth, height, drawing);
}

std::string table(const Findings& findings) {
    std::string html = "<table>\n<tr><td></td>";
    for (const Step step : allSteps) {
        html += element("th", titleOf(step));
    }
    for (const Line& line : tableOf(findings)) {
        html += "</tr><tr>" + element("th", line.label);
        for (const std::string& cell : line.cells) {
            html += element("td", cell);
        }
    }
    return html + "</tr></table>\n";
}

std::string ownershipChart(const Findings& findings) {
    constexpr double left = 50;
    constexpr double top = 10;
    constexpr double height = 180;
    constexpr double gap = 14;
    constexpr double stride = (chartWidth - left) / allSteps.size();
    std::string drawing;
    for (const int percent : {0, 50, 100}) {
        const double y = top + (height * (100 - percent) / 100);
        drawing += fmt::format("<line x1='{0}' x2='{1}' y1='{2}' y2='{2}'/>", left, chartWidth, y) +
                   label(left - 6, y + 5, "end", fmt::format("{}%", percent));
    }
    double x = left;
    for (const StepFindings& step : findings.steps) {
        drawing += "<polyline points='";
        for (const Moment& moment : step.moments) {
            drawing += fmt::format("{:.1f},{:.1f} ",
                                   x + ((stride - gap) * moment.seconds / step.seconds()),
                                   top + (height * (1 - moment.ownership)));
        }
        drawing += "'/>\n" + label(x + (stride / 2), top + height + 22, "middle",
                                   fmt::format("{}, {}", titleOf(step.step),
                                               formatDuration(step.total.intervalNs)));
        x += stride;
    }
    return figure(translate("lab", "Ownership over time"), top + height + 32, drawing);
}

std::string stolenChart(const Findings& findings) {
    constexpr double left = 120;
    constexpr double room = chartWidth - left - 170;
    constexpr double thickness = 20;
    std::uint64_t longest = 1;
    for (const StepFindings& step : findings.steps) {
        longest = std::max({longest, step.stolenNs, step.estimatedStolenNs});
    }
    std::string drawing;
    double y = 0;
    const auto bar = [&](const char* kind, const std::string& pattern, std::uint64_t ns) {
        const double length =
            std::max(1.0, room * static_cast<double>(ns) / static_cast<double>(longest));
        drawing += fmt::format("<rect x='{}' y='{}' width='{:.1f}' height='{}' "
                               "style='fill: var(--{})'/>",
                               left, y, length, thickness - 2, kind) +
                   label(left + length + 6, y + 14, "start", filled(pattern, formatDuration(ns)));
        y += thickness;
    };
    for (const StepFindings& step : findings.steps) {
        drawing += label(left - 10, y + thickness + 4, "end", titleOf(step.step));
        bar("measured", translate("lab", "%1 measured"), step.stolenNs);
        bar("estimated", translate("lab", "%1 estimated"), step.estimatedStolenNs);
        y += thickness / 2;
    }
    return figure(translate("lab", "Stolen time, measured and estimated"), y, drawing);
}

} // namespace

std::string pageOf(const Findings& findings) {
    const std::string title =
        filled(translate("lab", "Core Shield lab on CPU %1"), std::to_string(findings.cpu));
    const auto time = fmt::gmtime(static_cast<std::time_t>(findings.unixMs / 1000));
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<html><head><meta charset='utf-8'/>"
        "<meta name='viewport' content='width=device-width'/>\n{}<style>{}</style></head><body>\n",
        element("title", title), style);
    html += element("h1", title) +
            element("small", fmt::format("{:%F %R} UTC · Linux {} · Core Shield {}", time,
                                         findings.kernel, CORE_SHIELD_VERSION));
    for (const std::string& paragraph : conclusionsOf(findings)) {
        html += element("p", paragraph);
    }
    html += table(findings) + ownershipChart(findings) + stolenChart(findings) +
            element("h2", translate("lab", "The steps")) + "<dl>\n";
    for (const Step step : allSteps) {
        html += element("dt", titleOf(step)) + element("dd", explanationOf(step));
    }
    return html + "</dl>\n" +
           element("p",
                   translate("lab", "Ownership is the share of the time that the spinner could "
                                    "run, and did. Stolen time is the rest. Both are measured "
                                    "with eBPF; the estimates come from counts alone.")) +
           "</body></html>\n";
}

} // namespace coreshield::lab
