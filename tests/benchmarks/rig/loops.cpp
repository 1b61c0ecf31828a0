// The loops that the product specialises, given their options at run time instead.
#include "tests/benchmarks/rig/rig.h"
#include "tools/probe/probe_loop.h"

#include <iostream>
#include <memory>

#ifdef __x86_64__
#include "tools/hypercalls/injector_loop.h"
#endif

namespace coreshield::rig {
namespace {

/// An option that the compiler cannot lift out of the loop.
struct Told {
    explicit operator bool() const { return *value; }
    const volatile bool* value;
};

[[gnu::noinline]] double iterationNs(std::uint64_t thresholdNs, double tickNs, auto onTsc,
                                     auto listsGaps) {
    const auto shared = std::make_unique<ProbeMemory>();
    double least = 1e9;
    for (int stretch = 0; stretch < 50; ++stretch) { // Some meet no interrupt.
        shared->endNs = monotonicNs() + 1'000'000;
        spinOnTheClock(*shared, thresholdNs, tickNs, onTsc, listsGaps);
        least = std::min(least,
                         static_cast<double>(shared->intervalNs) /
                             static_cast<double>(std::max<std::uint64_t>(shared->iterations, 1)));
    }
    return least;
}

} // namespace

int probe(const Arguments& /*none*/) {
    const auto tscNs = measureTscNs();
    const volatile bool onTsc = tscNs.has_value();
    const volatile bool listsGaps = false;
    for (std::string variant; std::cin >> variant;) {
        const auto iteration = [&](std::uint64_t thresholdNs) {
            if (variant == "tested") {
                return iterationNs(thresholdNs, tscNs.value_or(1), Told{&onTsc}, Told{&listsGaps});
            }
            return tscNs ? iterationNs(thresholdNs, *tscNs, std::true_type{}, std::false_type{})
                         : iterationNs(thresholdNs, 1, std::false_type{}, std::false_type{});
        };
        std::cout << R"({"turn": )" << iteration(1000) << R"(, "gap": )" << iteration(0) << "}\n"
                  << std::flush;
    }
    return 0;
}

#ifdef __x86_64__
/// It is only disassembled.
[[gnu::used]] void injectAsTold(const hypercalls::Step& step, std::uint64_t* logged,
                                hypercalls::Log log) {
    hypercalls::repeat<hypercalls::Instruction::Vmcall>(step, logged, log, step.delay > 0);
}
#endif

} // namespace coreshield::rig
