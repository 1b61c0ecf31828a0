// The loop that makes the calls. It is copied into the VM as it is, so it may use no library, no
// global and no code outside its own section.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace coreshield::hypercalls {

enum class Log { Nothing, Results, Durations, Timestamps };

constexpr auto namesOf(Log /*tag*/) {
    return std::array{"nothing", "results", "durations", "timestamps"};
}

/// A timestamp is a start and an end.
constexpr std::size_t wordsPerCall(Log log) {
    return std::size_t{log != Log::Nothing ? 1U : 0U} + (log == Log::Timestamps ? 1U : 0U);
}

enum class Instruction { Vmcall, Vmmcall, Cpuid };

/// One line of a campaign. Times are in ticks of the TSC.
struct Step {
    std::uint64_t number;
    std::uint64_t first;
    std::uint64_t second;
    std::uint64_t third;
    std::uint64_t fourth;
    std::uint64_t repeats;
    std::uint64_t delay;
    std::uint64_t began; // These two are filled in.
    std::uint64_t ended;
};

using Injector = void (*)(Step* steps, Step* end, std::uint64_t* logged, Log log);

Injector injectorFor(Instruction instruction);
/// The machine code of them all.
std::span<const char> injectorCode();
std::uint64_t readTsc();

} // namespace coreshield::hypercalls
