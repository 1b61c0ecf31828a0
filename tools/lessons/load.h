#pragma once

#include "tools/lessons/script.h"

namespace coreshield::lessons {

/// The name that a load's process takes once it is under way.
inline constexpr const char* loadName = "lesson-loop";

/// Makes this process the lesson's program, on `cpu`. It ends with its parent, or after two
/// minutes.
[[noreturn]] void becomeLoad(Lesson lesson, Cpu cpu);

} // namespace coreshield::lessons
