#pragma once

namespace coreshield {

/// Tens of microseconds of work without reading the clock, which can take a system call.
inline void spinBriefly() {
    for (unsigned iteration = 0; iteration < 50'000; ++iteration) {
        asm volatile(""); // Keeps the loop.
    }
#ifdef __x86_64__
    __builtin_ia32_pause(); // An emulator runs the guest's other CPUs at this hint.
#endif
}

} // namespace coreshield
