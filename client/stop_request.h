#pragma once

#include <array>
#include <csignal>

namespace coreshield {

/// While it lives, Ctrl-C, SIGTERM and the closing of the terminal are noted instead of ending the
/// program. Under nohup, the terminal's closing stays ignored.
class StopRequest {
public:
    static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};

    StopRequest();
    StopRequest(const StopRequest&) = delete;
    StopRequest& operator=(const StopRequest&) = delete;
    ~StopRequest();

    explicit operator bool() const;
    /// Readable from the request on.
    int fd() const;

private:
    std::array<struct sigaction, signals.size()> before_{};
};

} // namespace coreshield
