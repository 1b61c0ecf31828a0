// Putting a task on CPUs that may be protected.
#pragma once

#include "client/client.h"

namespace coreshield {

/// The one CPU that `list` names. `what` begins the error otherwise: "The probe spins".
CpuSet parseOneCpu(const std::string& list, std::string_view what);
/// Admits the process if `cpus` are protected, connecting `client` for that. Otherwise it pins it.
void place(Pid pid, const CpuSet& cpus, std::optional<Client>& client);
/// For after an admission.
void warnIfLeased(Client& client, const CpuSet& cpus);

} // namespace coreshield
