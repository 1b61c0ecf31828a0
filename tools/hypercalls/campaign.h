// Which hypercalls to make. docs/reference/hypercalls.md has the file's format.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace coreshield::hypercalls {

struct Call {
    /// "sched-yield", or the number if KVM has no such call.
    std::string name() const;

    std::uint64_t number = 0;
    std::array<std::uint64_t, 4> arguments{};
    std::uint64_t repeats = 1;
    std::uint64_t delayNs = 0; // After each.
};

struct Campaign {
    static constexpr unsigned version = 1;
    static constexpr std::size_t maxBytes = std::size_t{64} << 10;
    static constexpr std::size_t maxLines = 1000;
    static constexpr std::uint64_t maxCalls = 4'000'000;

    /// Throws, with `fileName` and the line, if anything is wrong.
    static Campaign parse(std::string_view text, const std::string& fileName);
    static Campaign builtIn();

    std::uint64_t callCount() const;
    std::uint64_t delayNs() const;

    std::vector<Call> calls;
};

} // namespace coreshield::hypercalls
