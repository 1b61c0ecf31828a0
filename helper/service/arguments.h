// The arguments whose size the caller chooses. A call is kept while it waits for polkit, so one
// that is too large is refused at once, and before it is copied. That reveals nothing of the
// machine.
#pragma once

#include "base/error.h"
#include "base/ids.h"
#include "dbus/wire.h"

namespace coreshield {

/// Keeps any complaint but that of its length until the caller has passed polkit.
Result<CpuSet> takeCpus(sdbus::Message& call);
std::vector<Pid> takePids(sdbus::Message& call, std::size_t most);
std::string takeText(sdbus::Message& call);
std::vector<std::string> takeWords(sdbus::Message& call);

} // namespace coreshield
