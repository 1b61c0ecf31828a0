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
    } else if (role == Role::Preparation) {
        why = translate("bench",
                        "The preparation '%1' %2. Add \"|| true\" to it if that is expected.");
    } else {
        why = translate("bench",
                        "'%1' %2. To see why, run it by itself, or add --show-output. To time it "
                        "all the same, add --ignore-failure.");
    }
    throw Error(ErrorKind::Failed, filled(why, name, endOf(timing)));
}

Error timeoutOf(const std::string& name, std::uint64_t limitNs, bool wasChosen) {
    return {ErrorKind::Failed,
            filled(wasChosen
                       ? translate("bench", "'%1' was ended after %2, which is its time-out.")
                       : translate("bench", "'%1' seems to hang, and was ended after %2. If it "
                                            "can take that long, give it a --timeout."),
                   name, formatDuration(limitNs))};
}

std::string cancellationOf(const std::string& name, std::uint64_t runningNs) {
    return name.empty()
               ? translate("bench", "The benchmark was cancelled.")
               : filled(translate("bench", "The benchmark was cancelled, %2 into a run of '%1'."),
                        name, formatDuration(runningNs));
}

} // namespace coreshield::bench
