#include "tools/hypercalls/injector_loop.h"

#include <type_traits>

// The linker defines these for the section.
extern const char injectorStart[] __asm__("__start_core_shield_injector");
extern const char injectorStop[] __asm__("__stop_core_shield_injector");

namespace coreshield::hypercalls {
namespace {

template <Instruction instruction, Log log>
[[gnu::always_inline]] inline void performAll(Step* steps, Step* end, std::uint64_t* logged) {
    constexpr std::integral_constant<Log, log> chosen;
    for (Step* step = steps; step != end; ++step) {
        step->began = ticks();
        logged = step->delay > 0 ? repeat<instruction>(*step, logged, chosen, std::true_type{})
                                 : repeat<instruction>(*step, logged, chosen, std::false_type{});
        step->ended = ticks();
    }
}

template <Instruction instruction>
[[gnu::always_inline]] inline void inject(Step* steps, Step* end, std::uint64_t* logged, Log log) {
    if (log == Log::Nothing) {
        performAll<instruction, Log::Nothing>(steps, end, logged);
    } else if (log == Log::Results) {
        performAll<instruction, Log::Results>(steps, end, logged);
    } else if (log == Log::Durations) {
        performAll<instruction, Log::Durations>(steps, end, logged);
    } else {
        performAll<instruction, Log::Timestamps>(steps, end, logged);
    }
}

// GCC ignores the section of a template.
[[gnu::section("core_shield_injector")]] void injectVmcall(Step* steps, Step* end,
                                                           std::uint64_t* logged, Log log) {
    inject<Instruction::Vmcall>(steps, end, logged, log);
}

[[gnu::section("core_shield_injector")]] void injectVmmcall(Step* steps, Step* end,
                                                            std::uint64_t* logged, Log log) {
    inject<Instruction::Vmmcall>(steps, end, logged, log);
}

[[gnu::section("core_shield_injector")]] void injectCpuid(Step* steps, Step* end,
                                                          std::uint64_t* logged, Log log) {
    inject<Instruction::Cpuid>(steps, end, logged, log);
}

} // namespace

Injector injectorFor(Instruction instruction) {
    return std::array{injectVmcall, injectVmmcall, injectCpuid}.at(
        static_cast<std::size_t>(instruction));
}

std::span<const char> injectorCode() {
    return {static_cast<const char*>(injectorStart), static_cast<const char*>(injectorStop)};
}

std::uint64_t readTsc() {
    return ticks();
}

} // namespace coreshield::hypercalls
