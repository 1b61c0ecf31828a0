#pragma once

#include "base/cpu_set.h"
#include "model/protect_options.h"

namespace coreshield::bench {

using Words = std::vector<std::string>;

/// What to measure, in hyperfine's terms where it has them.
struct Plan {
    static constexpr std::uint32_t maxRuns = 100'000;
    static constexpr std::size_t maxCommands = 32;

    /// Throws on what makes no sense. It needs no helper, and is quick.
    void check() const;
    bool usesShell() const { return shell != "none"; }
    /// The program and the arguments that carry out a command.
    Words wordsOf(const std::string& command) const;
    /// Safe to show.
    std::string nameOf(std::size_t command) const;

    Words commands;
    Words names;       // Of the first commands.
    Words prepare;     // None, one for all, or one for each.
    std::string setup; // These two run once, unless they are empty.
    std::string cleanup;
    std::string shell = "default";
    std::uint32_t runs = 0; // With 0, at least ten, and enough for three seconds.
    std::uint32_t warmup = 0;
    std::optional<std::uint64_t> timeoutNs;
    bool ignoresFailure = false;
    bool showsOutput = false;
    bool keepsOffStdout = false; // Output that is shown goes to standard error.

    CpuSet cpus;     // Where the commands run.
    CpuSet reserved; // What is protected: these, and perhaps their siblings.
    ProtectOptions protection;
    bool onlyObserves = false;
    bool againstUnprotected = false;
};

/// Splits at white space, with a shell's quotes and backslashes, and expands nothing.
Words splitWords(std::string_view line);

} // namespace coreshield::bench
