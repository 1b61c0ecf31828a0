#include "recording/contents.h"

#include "base/translation.h"

#include <fmt/ranges.h>

namespace coreshield::recording {

std::string MachineDescription::text() const {
    std::vector<std::string> parts{host.empty() ? ""
                                                : filled(translate("recordings", "host %1"), host),
                                   product,
                                   isVirtual ? translate("recordings", "virtual machine") : "",
                                   processor,
                                   filled(translate("recordings", "%1 online"), online.label()),
                                   system,
                                   filled(translate("recordings", "Linux %1"), kernel),
                                   isolated.empty() ? "" : "isolcpus=" + isolated.toString(),
                                   tickless.empty() ? "" : "nohz_full=" + tickless.toString()};
    std::erase(parts, "");
    return fmt::to_string(fmt::join(parts, " · "));
}

} // namespace coreshield::recording
