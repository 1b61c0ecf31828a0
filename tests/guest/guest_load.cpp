// Small real loads for the guest tests.
//
//   guest-load pin LIST [NAME]   asks for the CPUs five times a second, and spins in between
//   guest-load wake              sleeps 20 ms, works 1 ms, and so on
//   guest-load timers            waits for 200 short timers
//   guest-load threads           three threads that sleep
#include "common/affinity.h"

#include <array>
#include <span>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

void spinFor(std::chrono::milliseconds length) {
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) {
        for (unsigned turn = 0; turn < 50'000; ++turn) {
            asm volatile("");
        }
        __builtin_ia32_pause(); // QEMU runs the guest's other CPUs at this hint.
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
    if (mode == "timers") { // A socket's time-out is a timer that expires in a soft IRQ.
        std::array<int, 2> ends{};
        socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data());
        const timeval timeout{.tv_usec = 1000};
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
        for (int round = 0; round < 200; ++round) {
            recv(ends[0], nullptr, 0, 0);
        }
        return 0;
    }
    if (mode == "threads") {
        const std::jthread second(pause);
        const std::jthread third(pause);
        pause();
    }
    return 2;
}
