// Stores a value by column: each field's values from all of its rows lie together, where they
// compress far better than row by row. docs/reference/recordings.md has the rules.
#pragma once

#include "recording/contents.h"

namespace coreshield::recording {

std::string inColumns(const Summary& summary);
std::string inColumns(const Detail& detail);

/// These take bytes from anyone, and throw if they make no sense.
void fromColumns(std::string_view bytes, Summary& summary);
void fromColumns(std::string_view bytes, Detail& detail);

} // namespace coreshield::recording
