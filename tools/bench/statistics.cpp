#include "tools/bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace coreshield::bench {

double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values.empty()
               ? 0
               : std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

Statistics Statistics::of(std::vector<double> values) {
    if (values.empty()) {
        return {};
    }
    const auto count = static_cast<double>(values.size());
    const auto [least, most] = std::ranges::minmax(values);
    Statistics all{.count = values.size(),
                   .mean = std::reduce(values.begin(), values.end()) / count,
                   .min = least,
                   .max = most};
    double squares = 0;
    for (const double value : values) {
        squares += std::pow(value - all.mean, 2);
    }
    all.stddev = count > 1 ? std::optional(std::sqrt(squares / (count - 1))) : std::nullopt;
    all.median = medianOf(std::move(values));
    return all;
}

/// With t = √ν tan θ, the density is that of cos θ to the power of ν − 1, on a finite range.
double studentsT(double probability, double degreesOfFreedom) {
    constexpr std::size_t steps = 20'000;
    constexpr double step = std::numbers::pi / 2 / steps;
    const double degrees =
        std::clamp(degreesOfFreedom, 1.0, 1000.0); // More change next to nothing.
    std::vector<double> below(steps + 1);
    for (std::size_t index = 0; index < steps; ++index) {
        below[index + 1] =
            below[index] +
            std::pow(std::cos((static_cast<double>(index) + 0.5) * step), degrees - 1);
    }
    const auto reached =
        std::ranges::lower_bound(below, probability * below.back()) - below.begin();
    return std::sqrt(degrees) * std::tan(static_cast<double>(reached) * step);
}

/// The interval is taken for the ratio's logarithm, whose variance is the sum of the two means'
/// relative ones.
std::optional<Ratio> Ratio::of(const Statistics& one, const Statistics& other) {
    if (!one.stddev || !other.stddev || one.mean <= 0 || other.mean <= 0) {
        return std::nullopt;
    }
    double variance = 0;
    double uncertainty = 0;
    for (const Statistics& each : {one, other}) {
        const auto count = static_cast<double>(each.count);
        const double own = std::pow(each.stddev.value_or(0) / each.mean, 2) / count;
        variance += own;
        uncertainty += own * own / (count - 1);
    }
    const double degrees = variance > 0 ? variance * variance / uncertainty : 1;
    const double margin = std::exp(studentsT(confidence, degrees) * std::sqrt(variance));
    const double ratio = one.mean / other.mean;
    return Ratio{ratio, ratio / margin, ratio * margin};
}

} // namespace coreshield::bench
