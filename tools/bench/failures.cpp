#include "tools/bench/failures.h"

#include "base/text.h"
#include "base/translation.h"

#include <cstring>

namespace coreshield::bench {
namespace {

constexpr int notFound = 127;

std::string endOf(const Timing& timing) {
    const char* signal =
        WIFSIGNALED(timing.waitStatus) ? sigabbrev_np(WTERMSIG(timing.waitStatus)) : nullptr;
    return signal != nullptr ? filled(translate("bench", "was killed by SIG%1"), signal)
                             : filled(translate("bench", "failed with status %1"),
                                      exitStatusOf(timing.waitStatus));
}

} // namespace

void requireSuccess(const Timing& timing, const std::string& name, Role role) {
    if (timing.startError != 0) {
        throw Error::system(filled(translate("tasks", "Cannot run %1"), name), timing.startError);
    }
    if (timing.survivor != 0) {
        throw Error(ErrorKind::Failed, survivalOf(timing.survivor));
    }
    std::string why;
    if (WIFSTOPPED(timing.waitStatus)) {
        why = translate("bench",
                        "'%1' was stopped, as when it asks for the terminal, which it cannot "
                        "have. If it uses sudo, run \"sudo -v\" first.");
    } else if (exitStatusOf(timing.waitStatus) == 0 || role == Role::MayFail) {
        return;
    } else if (role == Role::Shell) {
        why = translate("bench", "The shell '%1' %2. It must take a command after -c.");
    } else if (exitStatusOf(timing.waitStatus) == notFound) {
        why = translate("bench", "'%1' %2: a program was not found. Check its name, and that "
                                 "the command is in quotes together with its arguments.");
    } else if (role == Role::Aside) {
        why = translate("bench",
                        "The untimed command '%1' %2. Add \"|| true\" to it if that is expected.");
    } else {
        why = translate("bench",
                        "'%1' %2. To see why, run it by itself, or add --show-output. To time it "
                        "all the same, add --ignore-failure.");
    }
    throw Error(ErrorKind::Failed, filled(why, name, endOf(timing)));
}

Error timeoutOf(const std::string& name, Role role, std::uint64_t limitNs, bool wasChosen) {
    if (role == Role::Aside) {
        return {ErrorKind::Failed,
                filled(translate("bench", "The untimed command '%1' reached the time-out of %2."),
                       name, formatDuration(limitNs))};
    }
    return {ErrorKind::Failed,
            filled(wasChosen
                       ? translate("bench", "'%1' reached the time-out of %2.")
                       : translate("bench", "'%1' seems to hang, and was given up after %2. If it "
                                            "can take that long, give it a --timeout."),
                   name, formatDuration(limitNs))};
}

std::string survivalOf(Pid survivor) {
    return filled(translate("bench",
                            "Process %1 of the command is still running, and you may not kill it. "
                            "End it with \"sudo kill %1\"."),
                  survivor);
}

std::string cancellationOf(const std::string& name, std::uint64_t runningNs) {
    return name.empty()
               ? translate("bench", "The benchmark was cancelled.")
               : filled(translate("bench", "The benchmark was cancelled, %2 into a run of '%1'."),
                        name, formatDuration(runningNs));
}

} // namespace coreshield::bench
