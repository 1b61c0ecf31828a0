#include "model/budget.h"

#include "base/error.h"
#include "base/text.h"

#include <cmath>

namespace coreshield {
namespace {

std::optional<double> numberBefore(std::string_view text, std::string_view unit, double most) {
    if (!text.ends_with(unit)) {
        return std::nullopt;
    }
    const auto number = toNumber<double>(trimmed(text.substr(0, text.size() - unit.size())));
    return number && *number >= 0 && *number <= most ? number : std::nullopt;
}

[[noreturn]] void reject(std::string_view piece, const char* problem) {
    throw Error(ErrorKind::InvalidArgument,
                "\"{}\" {}. A budget reads longest=50us,stolen=0.1%,switches=0,late=1ms, with "
                "any of the four.",
                printable(piece, 40), problem);
}

template <class Value>
void setLimit(std::optional<Value>& limit, const std::optional<Value>& value,
              std::string_view piece, const char* problem) {
    if (limit || !value) {
        reject(piece, limit ? "sets a limit twice" : problem);
    }
    limit = value;
}

} // namespace

std::optional<std::uint64_t> toDurationNs(std::string_view text) {
    constexpr double hourNs = 3600e9;
    // The micro sign and the Greek letter look alike, and keyboards give either.
    constexpr std::array<std::pair<const char*, double>, 7> units{{{"ns", 1},
                                                                   {"us", 1e3},
                                                                   {"\u00b5s", 1e3},
                                                                   {"\u03bcs", 1e3},
                                                                   {"ms", 1e6},
                                                                   {"s", 1e9},
                                                                   {"min", 60e9}}};
    const std::string lower = lowerCase(trimmed(text));
    for (const auto& [unit, ns] : units) {
        if (const auto number = numberBefore(lower, unit, hourNs / ns)) {
            return static_cast<std::uint64_t>(std::llround(*number * ns));
        }
    }
    return lower == "0" ? std::optional<std::uint64_t>(0) : std::nullopt;
}

Budget Budget::parse(std::string_view text) {
    Budget budget;
    for (const std::string_view piece : split(text, ",")) {
        const auto [key, rest] = cut(piece, '=');
        const std::string name = lowerCase(trimmed(key));
        const std::string_view value = trimmed(rest.value_or(""));
        if (name == "longest") {
            setLimit(budget.longestNs, toDurationNs(value), piece,
                     "needs a time in ns, us, ms or s, of an hour at most");
        } else if (name == "late") {
            const auto ns = toDurationNs(value);
            setLimit(budget.lateNs, ns > 0U ? ns : std::nullopt, piece,
                     "needs a time above 0 in ns, us, ms or s, of an hour at most");
        } else if (name == "stolen") {
            const auto percent = numberBefore(value, "%", 100);
            setLimit(budget.stolenShare, percent ? std::optional(*percent / 100) : std::nullopt,
                     piece, "needs a share from 0% to 100%");
        } else if (name == "switches") {
            setLimit(budget.switches, toNumber<std::uint64_t>(value), piece,
                     "needs a whole number");
        } else if (!trimmed(piece).empty()) {
            reject(piece, "is no limit");
        }
    }
    if (!budget.longestNs && !budget.stolenShare && !budget.switches && !budget.lateNs) {
        reject(text, "has no limit");
    }
    return budget;
}

Budget::Spent Budget::Spent::in(const Sample& total) {
    Spent spent;
    CpuSample all{.workload = WorkloadTime{}};
    for (const CpuSample& cpu : total.cpus) {
        all.add({.workload = cpu.workload});
        if (cpu.interruptions) {
            spent.longestNs = std::max(spent.longestNs, cpu.interruptions->worstNs());
            spent.switches += cpu.interruptions->foreignSwitches;
        }
    }
    spent.stolenShare = 1 - all.ownership().value_or(1);
    if (total.deadlines) {
        spent.lateNs = std::max(total.deadlines->worstNs, total.deadlines->openNs);
    }
    return spent;
}

std::vector<std::string> Budget::exceededBy(const Spent& spent) const {
    std::vector<std::string> names;
    const auto check = [&](const char* name, auto amount, const auto& limit) {
        if (limit && amount > *limit) {
            names.emplace_back(name);
        }
    };
    check("longest", spent.longestNs, longestNs);
    check("stolen", spent.stolenShare, stolenShare);
    check("switches", spent.switches, switches);
    check("late", spent.lateNs, lateNs);
    return names;
}

} // namespace coreshield
