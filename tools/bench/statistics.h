#pragma once

#include <optional>
#include <vector>

namespace coreshield::bench {

/// Of times in seconds. The keys are hyperfine's.
struct Statistics {
    static void fields(auto& self, auto&& visit) {
        visit("mean", self.mean);
        visit("stddev", self.stddev);
        visit("median", self.median);
        visit("min", self.min);
        visit("max", self.max);
    }

    static Statistics of(std::vector<double> values);

    std::size_t count = 0;
    double mean = 0;
    std::optional<double> stddev; // It takes two values.
    double median = 0;
    double min = 0;
    double max = 0;
};

/// One mean divided by another, with its confidence interval.
struct Ratio {
    static constexpr double confidence = 0.99;

    /// By Fieller's method, and wide enough for all pairs `among` so many. Empty unless both have
    /// two values.
    static std::optional<Ratio> of(const Statistics& one, const Statistics& other,
                                   std::size_t among = 2);
    bool showsADifference() const { return low > 1 || high < 1; }

    double value = 1;
    double low = 1;
    double high = 1; // Infinite if the other mean could be 0.
};

/// 0 if there are none.
double medianOf(std::vector<double> values);
/// The t that Student's distribution stays within, either way, with this probability.
double studentsT(double probability, double degreesOfFreedom);

} // namespace coreshield::bench
