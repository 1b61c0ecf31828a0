#include "tools/bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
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

/// The ratios r for which Welch's test cannot tell one mean from r times the other.
std::optional<Ratio> Ratio::of(const Statistics& one, const Statistics& other, std::size_t among) {
    if (!one.stddev || !other.stddev) {
        return std::nullopt;
    }
    const auto degreesOf = [](const Statistics& each) {
        return static_cast<double>(each.count - 1);
    };
    const double first = std::pow(*one.stddev, 2) / static_cast<double>(one.count); // Of the means.
    const double second = std::pow(*other.stddev, 2) / static_cast<double>(other.count);
    const double degrees =
        first + second > 0 ? std::pow(first + second, 2) / ((first * first / degreesOf(one)) +
                                                            (second * second / degreesOf(other)))
                           : 1;
    const double pairs = static_cast<double>(among * (among - 1)) / 2;
    const double t = studentsT(1 - ((1 - confidence) / pairs), degrees);
    const double square = (first * std::pow(other.mean, 2)) + (second * std::pow(one.mean, 2)) -
                          (t * t * first * second);
    const double reach = (one.mean * other.mean) + (t * std::sqrt(std::max(square, 0.0)));
    const double above = std::pow(one.mean, 2) - (t * t * first);
    const double below = std::pow(other.mean, 2) - (t * t * second);
    constexpr double endless = std::numeric_limits<double>::infinity();
    const auto divided = [](double part, double whole) {
        return whole > 0 ? part / whole : endless;
    };
    return Ratio{divided(one.mean, other.mean), above > 0 ? divided(above, reach) : 0,
                 divided(reach, below)};
}

} // namespace coreshield::bench
