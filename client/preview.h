// What protecting some CPUs would do. It takes no privilege, and changes nothing.
#pragma once

#include "client/affected_programs.h"
#include "model/status.h"
#include "system/knob.h"

namespace coreshield {

struct SettingChange {
    Knob knob;
    std::string from;
    std::string to;
};

struct Preview {
    static void fields(auto& self, auto&& visit) {
        visit("state", self.state);
        visit("cpus", self.cpus);
        visit("changes", self.changes);
        visit("warnings", self.warnings);
        visit("residents", self.pinnedTasks);
        visit("remaining", self.remaining);
    }

    /// Throws if the CPUs or the options cannot be had.
    static Preview of(const CpuSet& asked, const ProtectOptions& options, bool keepsPinned = false);

    State state = State::Unprotected; // That of these CPUs now.
    CpuSet cpus;
    std::vector<Note> changes; // `fix` holds the cost, if there is one.
    std::vector<Note> warnings;
    std::vector<PinnedTask> pinnedTasks;
    std::vector<Note> remaining;
    std::vector<SettingChange> settings; // Those of `changes` that are kernel settings.
};

} // namespace coreshield
