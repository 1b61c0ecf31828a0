#pragma once

#include <array>
#include <csignal>

namespace coreshield {

/// While it lives, Ctrl-C and SIGTERM are noted instead of ending the program.
class StopRequest {
public:
    StopRequest() {
        noted = 0;
        struct sigaction note{};
        note.sa_handler = [](int) { noted = 1; };
        for (std::size_t index = 0; index < signals.size(); ++index) {
            sigaction(signals.at(index), &note, &before_.at(index));
        }
    }
    StopRequest(const StopRequest&) = delete;
    StopRequest& operator=(const StopRequest&) = delete;
    ~StopRequest() {
        for (std::size_t index = 0; index < signals.size(); ++index) {
            sigaction(signals.at(index), &before_.at(index), nullptr);
        }
    }

    explicit operator bool() const { return noted != 0; }

private:
    static constexpr std::array signals{SIGINT, SIGTERM};
    static inline volatile std::sig_atomic_t noted = 0;

    std::array<struct sigaction, signals.size()> before_{};
};

} // namespace coreshield
