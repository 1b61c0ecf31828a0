// Why a command ended a benchmark, in words.
#pragma once

#include "tools/bench/runner.h"

namespace coreshield::bench {

enum class Role { Command, MayFail, Aside, Shell };

/// Throws if it failed, in a way that its role does not allow.
void requireSuccess(const Timing& timing, const std::string& name, Role role);
Error timeoutOf(const std::string& name, Role role, std::uint64_t limitNs, bool wasChosen);
std::string survivalOf(Pid survivor);
/// `name` is empty if nothing was running.
std::string cancellationOf(const std::string& name, std::uint64_t runningNs);

} // namespace coreshield::bench
