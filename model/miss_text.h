// Misses and waits in words, for the command line, reports and the window alike.
#pragma once

#include "model/deadlines.h"
#include "model/trace_formatter.h"

namespace coreshield {

/// A part of a miss, or one level deeper, what a lock's holder did.
struct MissLine {
    std::string text() const { return details.empty() ? label : label + " (" + details + ")"; }

    std::uint64_t ns = 0;
    std::string label;
    std::string details; // Of its actor.
    bool isHolders = false;
};

/// "3 of 1,000 cycles missed the deadline of 1.00 ms. The longest took 20.1 ms."
std::string verdictOf(const Deadlines& deadlines);
/// What the verdict leaves out: an unfinished cycle, and other threads.
std::vector<std::string> remarksOn(const Deadlines& deadlines);
/// "audio (thread 704 of PID 700), SCHED_FIFO 50: 3 of 1,000 missed"
std::string describe(const LoopTally& loop);
/// "20.1 ms at 14:02:07.123456: audio (SCHED_FIFO 50) on CPU 3"
std::string headingOf(const Miss& miss, const TraceFormatter& formatter);
std::vector<MissLine> linesOf(const Miss& miss, const TraceFormatter& formatter);
/// "Stack of audio (thread 704 of PID 700)"
std::string headingOf(const Stack& stack);
/// Each with its label: blocked, throttled, and behind its own threads.
std::vector<std::pair<std::string, std::string>> rowsOf(const Waits& waits);

} // namespace coreshield
