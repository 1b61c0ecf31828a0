#pragma once

#include "model/intruder.h"
#include "model/sample.h"
#include "model/status.h"
#include "system/process.h"

namespace coreshield {

/// Cuts a report down to what /proc would show one user.
class Redactor {
public:
    explicit Redactor(Uid uid, bool hidepid = procHidesOtherUsers())
        : uid_(uid), hidepid_(hidepid) {}

    Uid uid() const { return uid_; }
    /// Whether a process of `owner` exists, as far as this user can tell.
    bool sees(Uid owner) const { return !hidepid_ || owns(owner); }

    /// Throws, as if there were no such process, if it is hidden from this user.
    void requireVisible(Pid pid) const;

    Sample redact(Sample sample) const;
    Status redact(Status status) const;
    IntruderReport redact(IntruderReport report) const;

private:
    void hide(Interruptions& interruptions) const;
    void hide(Deadlines& deadlines) const;
    void hide(Delay& part) const;
    /// Says whether it was hidden.
    bool hide(Actor& actor) const;
    bool mayInspect(const Actor& thread) const;
    bool owns(Uid owner) const { return uid_ == 0 || uid_ == owner; }

    Uid uid_;
    bool hidepid_;
};

} // namespace coreshield
