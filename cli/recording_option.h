// --record and --keep, for the commands that watch.
#pragma once

#include "cli/commands.h"
#include "client/live_recording.h"

namespace coreshield {

/// Throws if the file cannot be written. Call it before a password is asked for.
void checkRecording(const Options& options);
/// Does nothing unless one of the options is given.
void beginRecording(LiveRecording& recording, const Options& options, const CpuSet& cpus,
                    Source source, const Status& status);
/// Says what became of it. False if it failed.
bool endRecording(LiveRecording& recording);

} // namespace coreshield
