// The loop of one step. injector.h says what it may not use.
#pragma once

#include "tools/hypercalls/injector.h"

namespace coreshield::hypercalls {

/// The fences keep the call between two readings.
[[gnu::always_inline]] inline std::uint64_t ticks() {
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high));
    return (std::uint64_t{high} << 32) | low;
}

template <Instruction instruction>
[[gnu::always_inline]] inline std::uint64_t trap(const Step& step) {
    std::uint64_t result = step.number;
    if constexpr (instruction == Instruction::Vmcall) {
        __asm__ volatile("vmcall"
                         : "+a"(result)
                         : "b"(step.first), "c"(step.second), "d"(step.third), "S"(step.fourth));
    } else if constexpr (instruction == Instruction::Vmmcall) {
        __asm__ volatile("vmmcall"
                         : "+a"(result)
                         : "b"(step.first), "c"(step.second), "d"(step.third), "S"(step.fourth));
    } else {
        __asm__ volatile("cpuid" : "+a"(result) : : "rbx", "rcx", "rdx");
    }
    return result;
}

/// With a std::integral_constant for `log` and for `isDelayed`, the loop tests neither.
template <Instruction instruction>
[[gnu::always_inline]] inline std::uint64_t* repeat(const Step step, std::uint64_t* logged,
                                                    auto log, auto isDelayed) {
    for (std::uint64_t left = step.repeats; left > 0; --left) {
        if (log == Log::Nothing) {
            trap<instruction>(step);
        } else if (log == Log::Results) {
            *logged++ = trap<instruction>(step);
        } else {
            const std::uint64_t start = ticks();
            trap<instruction>(step);
            const std::uint64_t end = ticks();
            if (log == Log::Timestamps) {
                *logged++ = start;
            }
            *logged++ = log == Log::Timestamps ? end : end - start;
        }
        if (isDelayed) { // No PAUSE, which can itself leave the VM.
            for (const std::uint64_t start = ticks(); ticks() - start < step.delay;) {
            }
        }
    }
    return logged;
}

} // namespace coreshield::hypercalls
