// Which knobs this machine has, and so which options it can give.
#pragma once

#include "system/knob.h"

namespace coreshield {

/// The knobs that `targets` may concern.
std::vector<Knob> findKnobs(const KnobTargets& targets);
/// The device IRQs that have a handler. Any other takes the default mask when it gets one.
std::vector<Knob> findIrqs();
Knob realTimeLimit();
/// Where a knob is now, if it is not gone.
std::optional<Knob> findAgain(const Knob& knob);

/// Why this machine cannot give `cpus` the option, if it cannot.
std::optional<std::string> whyNot(ProtectOption option, const CpuSet& cpus);
void requireOptions(const ProtectOptions& options, const CpuSet& cpus);

} // namespace coreshield
