#include "recording/report/charts.h"

#include "base/text.h"
#include "base/translation.h"
#include "recording/html.h"

#include <cmath>
#include <fmt/format.h>
#include <ranges>

namespace coreshield::report {
namespace {

using recording::Digest;

constexpr double plotLeft = 72;
constexpr double plotWidth = html::chartWidth - plotLeft - 28;
constexpr double plotTop = 24;
constexpr double plotHeight = 110;
constexpr double plotBottom = plotTop + plotHeight;

/// From a value to a height of 0 to 1.
struct Scale {
    using Words = std::function<std::string(double)>;

    static Scale linear(double top, Words words) { return {0, top, false, std::move(words)}; }
    /// Whole decades, with `lowest` above the floor.
    static Scale logarithmic(double lowest, double highest, Words words) {
        const double floor = std::ceil(std::log10(std::max(lowest, 1.0))) - 1;
        return {floor, std::max(std::ceil(std::log10(std::clamp(highest, 1.0, 1e18))), floor + 1),
                true, std::move(words)};
    }

    double shareOf(double value) const {
        return std::clamp(((isLog ? std::log10(std::max(value, 0.1)) : value) - low) / (high - low),
                          0.0, 1.0);
    }
    std::vector<double> ticks(double most) const {
        std::vector<double> values;
        const double step = isLog ? std::ceil((high - low) / most) : (high - low) / 2;
        for (int index = 0; high - (index * step) >= low; ++index) {
            const double place = high - (index * step);
            values.push_back(isLog ? std::pow(10, place) : place);
        }
        std::erase_if(values, [this](double value) { return isLog && value < 1; });
        return values;
    }

    double low = 0;
    double high = 1;
    bool isLog = false;
    Words words;
};

/// 1, 2, 5, 10 and so on.
double roundAbove(double value) {
    const double decade = std::pow(10, std::floor(std::log10(std::clamp(value, 1.0, 1e18))));
    for (const int step : {1, 2, 5}) {
        if (step * decade >= value) {
            return step * decade;
        }
    }
    return 10 * decade;
}

std::string lengthWords(double ns) {
    return formatDuration(static_cast<std::uint64_t>(std::min(ns, 1e19)));
}

std::string countWords(double count) {
    return count < 1e6 ? formatCount(static_cast<std::uint64_t>(count))
                       : fmt::format("{:g}M", count / 1e6);
}

std::string rule(double x1, double y1, double x2, double y2, const char* style = "") {
    return fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' style='{}'/>", x1, y1,
                       x2, y2, style);
}

std::string bar(double from, double to, double share, const char* kind, const std::string& hint) {
    const double height = std::max(plotHeight * share, 1.0);
    return fmt::format(
        "<rect class='{}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'>{}</rect>", kind,
        plotLeft + (plotWidth * from), plotBottom - height,
        std::max((plotWidth * (to - from)) - 0.6, 1.0), height, html::element("title", hint));
}

std::string levels(const Scale& scale) {
    std::string drawing;
    for (const double value : scale.ticks(3)) {
        const double y = plotBottom - (plotHeight * scale.shareOf(value));
        drawing += rule(plotLeft, y, plotLeft + plotWidth, y) +
                   html::label(plotLeft - 6, y + 5, "end", scale.words(value));
    }
    return drawing;
}

std::string footLabel(double share, const std::string& text) {
    const double x = plotLeft + (plotWidth * share);
    return rule(x, plotBottom, x, plotBottom + 5) + html::label(x, plotBottom + 20, "middle", text);
}

class TimeAxis {
public:
    explicit TimeAxis(const Digest& digest)
        : digest_(digest), from_(digest.secondsAt(digest.range.fromNs)),
          length_(std::max(secondsOf(digest.range.lengthNs()), 1e-9)) {}

    double shareOf(std::uint64_t momentNs) const {
        return std::clamp((digest_.secondsAt(momentNs) - from_) / length_, 0.0, 1.0);
    }

    std::string drawing() const {
        std::string parts;
        const double step = roundAbove(length_ / 9);
        for (auto index = std::llround(std::ceil(from_ / step));
             static_cast<double>(index) * step <= from_ + length_; ++index) {
            const double seconds = static_cast<double>(index) * step;
            parts += footLabel((seconds - from_) / length_,
                               filled(translate("report", "%1 s"), countWords(seconds)));
        }
        double free = html::chartWidth; // From the right, so that of two labels the later shows.
        double lastLine = free;
        for (const recording::Marker& mark : std::views::reverse(digest_.changeHistory.markers)) {
            const double x = plotLeft + (plotWidth * shareOf(mark.monotonicNs));
            if (x < lastLine - 1) {
                parts += rule(x, 4, x, plotBottom, "stroke: currentColor; stroke-dasharray: 3");
                lastLine = x;
            }
            if (x + (8.0 * static_cast<double>(mark.text.size())) < free) {
                parts += html::label(x + 4, 15, "start", mark.text);
                free = x;
            }
        }
        return parts;
    }

private:
    const Digest& digest_;
    double from_;
    double length_;
};

using Series = std::optional<double> Digest::Column::*;

std::string timeChart(const Digest& digest, const std::string& title, Series series,
                      const std::function<Scale(double)>& scaleFor, const Scale::Words& words) {
    const auto highest = std::ranges::max(digest.columns, {}, series).*series;
    if (!highest) {
        return {};
    }
    const Scale scale = scaleFor(*highest);
    const TimeAxis axis(digest);
    std::string drawing = levels(scale);
    for (const Digest::Column& column : digest.columns) {
        if (const auto value = column.*series; value && *value > 0) {
            drawing += bar(axis.shareOf(column.range.fromNs), axis.shareOf(column.range.toNs),
                           scale.shareOf(*value), "first", words(*value));
        }
    }
    return html::figure(title, plotBottom + 26, drawing + axis.drawing());
}

} // namespace

std::string timeCharts(const Digest& digest) {
    const auto percents = [](double) {
        return Scale::linear(1, [](double share) { return fmt::format("{:.0f}%", share * 100); });
    };
    const auto lengths = [](double highest) {
        return Scale::logarithmic(1e4, highest, formatRoundDuration);
    };
    const auto rates = [](double highest) {
        return Scale::linear(2 * roundAbove(highest / 2), countWords);
    };
    return timeChart(digest, translate("report", "Ownership"), &Digest::Column::ownership, percents,
                     formatShare) +
           timeChart(digest, translate("report", "Worst interruption"), &Digest::Column::worstNs,
                     lengths, lengthWords) +
           timeChart(digest, translate("report", "Hard IRQs a second"), &Digest::Column::hardIrqs,
                     rates, formatRate) +
           timeChart(digest, translate("report", "Soft IRQs a second"), &Digest::Column::softIrqs,
                     rates, formatRate) +
           timeChart(digest, translate("report", "Context switches a second"),
                     &Digest::Column::switches, rates, formatRate);
}

std::string histogramChart(const std::vector<std::pair<std::string, const Histogram*>>& sets) {
    Histogram all;
    std::uint64_t most = 0;
    for (const auto& set : sets) {
        all.add(*set.second);
        for (const Histogram::Bar& each : set.second->bars()) {
            most = std::max(most, each.count);
        }
    }
    if (all.buckets.empty()) {
        return {};
    }
    const Scale across =
        Scale::logarithmic(static_cast<double>(all.bars().front().fromNs),
                           static_cast<double>(all.bars().back().toNs), formatRoundDuration);
    const Scale up = Scale::logarithmic(1, static_cast<double>(most), countWords);
    std::string drawing = levels(up);
    for (const double ns : across.ticks(8)) {
        drawing += footLabel(across.shareOf(ns), across.words(ns));
    }
    for (std::size_t index = 0; index < sets.size(); ++index) {
        const char* kind = index == 0 ? "first" : "second";
        const auto place = static_cast<double>(index);
        for (const auto& [fromNs, toNs, count] : sets[index].second->bars()) {
            const double from = across.shareOf(static_cast<double>(fromNs));
            const double width = (across.shareOf(static_cast<double>(toNs)) - from) /
                                 static_cast<double>(sets.size());
            drawing += bar(from + (place * width), from + ((place + 1) * width),
                           up.shareOf(static_cast<double>(count)), kind,
                           filled(translate("report", "%1 from %2 to %3"), formatCount(count),
                                  formatDuration(fromNs), formatDuration(toNs)));
        }
        if (sets.size() > 1) {
            const double x = plotLeft + (120 * place);
            drawing +=
                fmt::format("<rect class='{}' x='{}' y='4' width='11' height='11'/>", kind, x) +
                html::label(x + 16, 14, "start", sets[index].first);
        }
    }
    return html::figure(translate("report", "The number of interruptions of each length"),
                        plotBottom + 26, drawing);
}

} // namespace coreshield::report
