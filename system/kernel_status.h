// The parts of the status that any user can read from the kernel.
#pragma once

#include "system/reservation.h"

#include <map>

namespace coreshield {

/// The errno with which the kernel refused to move an IRQ, by the path of its knob.
using IrqRefusals = std::map<std::string, int>;

/// Whether `code` means that the kernel manages the IRQ itself: EIO on 6.1, EPERM on 6.12.
bool isManagedIrq(int code);

/// The sentence for a protection of `cpus` that has `flaw`.
std::string notReserved(const CpuSet& cpus, const std::string& flaw);

/// The warning that `cpus` splits a physical core, if it does.
std::optional<Note> splitCore(const CpuSet& cpus);
/// Noise that no protection of `cpus` can stop.
std::vector<Note> fixedNoise(const CpuSet& cpus);
/// That, and the IRQs that still go there.
std::vector<Note> remainingNoise(const CpuSet& cpus, const IrqRefusals& refusals = {});

/// For when the helper cannot be asked.
Status statusFromKernel();

} // namespace coreshield
