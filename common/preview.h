// What protecting some CPUs would do. It takes no privilege, and changes nothing.
#pragma once

#include "common/kernel/knob.h"
#include "common/kernel/residents.h"
#include "common/status.h"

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
        visit("residents", self.residents);
        visit("remaining", self.remaining);
    }

    /// Throws if the CPUs or the options cannot be had.
    static Preview of(const CpuSet& asked, const ProtectOptions& options, bool keepsPinned = false);

    State state = State::Unprotected; // That of these CPUs now.
    CpuSet cpus;
    std::vector<Note> changes; // `fix` holds the cost, if there is one.
    std::vector<Note> warnings;
    std::vector<Resident> residents;
    std::vector<Note> remaining;
    std::vector<SettingChange> settings; // Those of `changes` that are kernel settings.
};

} // namespace coreshield
