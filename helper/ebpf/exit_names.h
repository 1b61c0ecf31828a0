#pragma once

#include "bpf/vms_abi.h"

#include <string>

namespace coreshield {

/// The kernel's name for an exit, a hypercall or a return, in lower case, or else its number.
std::string nameExit(const cs_exit_key& key);

} // namespace coreshield
