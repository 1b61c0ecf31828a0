#pragma once

#include "cli/commands.h"
#include "client/stop_request.h"
#include "recording/output_file.h"

#include <functional>

namespace coreshield {

/// Writes a file that the user named, and says what became of an earlier one. Ctrl-C does not leave
/// it half done.
inline void save(const Path& name, const OutputFormat& format, const Access& access,
                 const std::function<void(OutputFile&)>& write) {
    const StopRequest postponed;
    OutputFile file(name, format, access);
    write(file);
    file.commit();
    if (!file.fateOfEarlier().empty()) {
        warn(file.fateOfEarlier());
    }
}

} // namespace coreshield
