// The parts of the status that any user can read from the kernel.
#pragma once

#include "common/partition.h"
#include "common/status.h"

namespace coreshield {

/// How well `partition` protects `cpus`. It leaves the owner and the admitted processes unset.
ProtectionStatus judge(const Partition& partition, const CpuSet& cpus);

/// Kernel noise that a partition does not keep off `cpus`.
std::vector<Note> remainingNoise(const CpuSet& cpus);

/// For when the helper cannot be asked.
Status statusFromKernel();

} // namespace coreshield
