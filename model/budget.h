#pragma once

#include "model/sample.h"

namespace coreshield {

/// "50us", "1.5 ms". Empty unless it has a unit, and is at most an hour.
std::optional<std::uint64_t> toDurationNs(std::string_view text);

/// How much noise a command may meet.
struct Budget {
    /// What a workload met, on all its CPUs together.
    struct Spent {
        static Spent in(const Sample& total);

        std::uint64_t longestNs = 0;
        double stolenShare = 0;
        std::uint64_t switches = 0;
        std::uint64_t lateNs = 0; // The longest cycle.
    };

    /// Reads "longest=50us,stolen=0.1%,switches=0,late=1ms", of which any one will do.
    static Budget parse(std::string_view text);
    /// The names of the limits that are exceeded.
    std::vector<std::string> exceededBy(const Spent& spent) const;

    std::optional<std::uint64_t> longestNs;
    std::optional<double> stolenShare;
    std::optional<std::uint64_t> switches;
    std::optional<std::uint64_t> lateNs;
};

} // namespace coreshield
