// The text in the programs' records, made printable().
#pragma once

#include "bpf/origin_abi.h"

#include <span>
#include <string>

namespace coreshield {

std::string textOf(std::span<const char> field);
/// It begins with "…" if the program did not reach the root.
std::string pathOf(const cs_origin& origin);

} // namespace coreshield
