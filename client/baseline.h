#pragma once

#include "model/sample.h"

#include <stop_token>

namespace coreshield {

/// What a process loses on the CPUs where it runs now, as one sum. It takes two seconds, asks for
/// no password, and throws if it may not watch.
CpuSample measureBaseline(Pid pid, const std::stop_token& stop);

} // namespace coreshield
