// The short lessons in words. The terminal and the window say the same.
#pragma once

#include "model/sample.h"

namespace coreshield::lessons {

enum class Lesson { InterruptStorm, TlbShootdown, PriorityInversion, Throttling };

inline constexpr std::array all{Lesson::InterruptStorm, Lesson::TlbShootdown,
                                Lesson::PriorityInversion, Lesson::Throttling};

constexpr auto namesOf(Lesson /*tag*/) {
    return std::array{"interrupt-storm", "tlb-shootdown", "priority-inversion", "throttling"};
}

struct Script {
    std::string title;
    std::string situation;
    std::string question;
    std::array<std::string, 3> choices;
    std::size_t rightChoice = 0;
    std::string explanation;
    std::string remedy;
};

Script scriptOf(Lesson lesson);
/// Of its loop; 0 if that spins.
std::uint64_t deadlineNsOf(Lesson lesson);

/// What a run has measured.
struct Outcome {
    static Outcome of(Lesson lesson, const Sample& total);

    bool isAsTaught = false; // The largest cause is the lesson's.
    std::string sentence;
    std::vector<std::vector<std::string>> causes; // With headings, the largest first.
};

} // namespace coreshield::lessons
