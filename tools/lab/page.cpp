#include "tools/lab/page.h"

#include "base/text.h"
#include "base/translation.h"
#include "recording/html.h"
#include "tools/lab/lesson.h"

#include <fmt/chrono.h>

namespace coreshield::lab {
namespace {

using namespace html;

std::string sideBySide(const Findings& findings) {
    Rows rows{{""}};
    for (const Step step : allSteps) {
        rows[0].push_back(titleOf(step));
    }
    for (const auto& [name, cells] : tableOf(findings)) {
        rows.push_back({name, cells[0], cells[1], cells[2]});
    }
    return table(rows);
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

bool isPage(std::string_view start) {
    return html::isPageTitled(start, "Core Shield lab");
}

std::string pageOf(const Findings& findings) {
    const std::string title =
        filled(translate("lab", "Core Shield lab on CPU %1"), std::to_string(findings.cpu));
    const auto time = fmt::gmtime(static_cast<std::time_t>(findings.unixMs / 1000));
    std::string content = element("small", fmt::format("{:%F %R} UTC · Linux {} · Core Shield {}",
                                                       time, findings.kernel, CORE_SHIELD_VERSION));
    for (const std::string& paragraph : conclusionsOf(findings)) {
        content += element("p", paragraph);
    }
    content += sideBySide(findings) + ownershipChart(findings) + stolenChart(findings) +
               element("h2", translate("lab", "The steps")) + "<dl>\n";
    for (const Step step : allSteps) {
        content += element("dt", titleOf(step)) + element("dd", explanationOf(step));
    }
    return page(
        title,
        content + "</dl>\n" +
            element("p",
                    translate("lab", "Ownership is the share of the time that the spinner could "
                                     "run, and did. Stolen time is the rest. Both are measured "
                                     "with eBPF; the estimates come from counts alone.")));
}

} // namespace coreshield::lab
