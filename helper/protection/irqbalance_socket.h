// irqbalance's control socket. It takes one request per connection, from root only. After its bans
// change, it sleeps for a whole interval and reads none, so nothing here waits long for an answer.
#pragma once

#include "system/process.h"

#include <chrono>

namespace coreshield {

/// What irqbalance answers to "setup".
struct IrqbalanceSetup {
    static std::optional<IrqbalanceSetup> parse(std::string_view reply);

    std::chrono::seconds interval{};
    CpuSet banned;
};

std::optional<Pid> findIrqbalance();

/// Queues `request`, and returns the connection. There is none if the queue stays full for
/// `patience`.
FileDescriptor sendToIrqbalance(Pid pid, const std::string& request,
                                std::chrono::milliseconds patience);
/// Empty if it has not come within `patience`. Throws if it is not understood.
std::optional<IrqbalanceSetup> receiveSetup(const FileDescriptor& connection,
                                            std::chrono::milliseconds patience);

} // namespace coreshield
