// Putting a task on CPUs that may be protected, and tracing it there.
#pragma once

#include "client/trace_session.h"

namespace coreshield {

/// The one CPU that `list` names. `what` begins the error otherwise: "The probe spins on".
CpuSet parseOneCpu(const std::string& list, std::string_view what);
/// Admits the process if `cpus` are protected, connecting `client` for that. Otherwise it pins it.
void place(Pid pid, const CpuSet& cpus, std::optional<Client>& client);
/// For after an admission.
void warnIfLeased(Client& client, const CpuSet& cpus);

/// With a password if need be, and a warning of what the trace will lack.
void startTrace(TraceSession& trace, const CpuSet& cpus, Pid workload, const TraceOptions& options);

} // namespace coreshield
