// Small real loads for the guest tests.
//
//   guest-load pin LIST [NAME]   asks for the CPUs five times a second, and spins in between
//   guest-load wake              sleeps 20 ms, works 1 ms, and so on
//   guest-load threads           three threads that sleep
#include "common/affinity.h"

#include <span>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

void spinFor(std::chrono::milliseconds length) {
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) {
    }
}

} // namespace

int main(int argc, char** argv) {
    const std::span arguments(argv, static_cast<std::size_t>(argc));
    const std::string_view mode = argc > 1 ? arguments[1] : "";
    if (mode == "pin" && argc > 2) {
        prctl(PR_SET_NAME, argc > 3 ? arguments[3] : "self-pinner");
        while (true) {
            setAffinity(0, CpuSet::fromKernel(arguments[2]));
            spinFor(200ms);
        }
    }
    if (mode == "wake") {
        while (true) {
            std::this_thread::sleep_for(20ms);
            spinFor(1ms);
        }
    }
    if (mode == "threads") {
        const std::jthread second(pause);
        const std::jthread third(pause);
        pause();
    }
    return 2;
}
