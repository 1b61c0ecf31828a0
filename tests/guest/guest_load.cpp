// Small real loads for the guest tests.
#include "common/affinity.h"
#include "common/spin.h"
#include "dbus/bus.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

using Arguments = std::vector<std::string>;

void spinFor(std::chrono::milliseconds length) {
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) {
        spinBriefly();
    }
}

/// pin LIST [NAME]: asks for the CPUs five times a second, and spins in between.
int pin(const Arguments& arguments) {
    prctl(PR_SET_NAME, arguments.size() > 1 ? arguments[1].c_str() : "self-pinner");
    while (true) {
        setAffinity(0, CpuSet::fromKernel(arguments.at(0)));
        spinFor(200ms);
    }
}

int wakeAndWork(const Arguments& /*none*/) {
    while (true) {
        std::this_thread::sleep_for(20ms);
        spinFor(1ms);
    }
}

int sleepInThreeThreads(const Arguments& /*none*/) {
    const std::jthread second(pause);
    const std::jthread third(pause);
    return pause();
}

/// Each datagram that it sends itself takes a soft IRQ on its own CPU.
int sendDatagrams(const Arguments& /*none*/) {
    const FileDescriptor self(socket(AF_INET, SOCK_DGRAM, 0));
    const sockaddr_in loopback{
        .sin_family = AF_INET, .sin_port = htons(4000), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const auto* address = reinterpret_cast<const sockaddr*>(&loopback);
    bool good = self && bind(self.get(), address, sizeof(loopback)) == 0;
    for (int round = 0; good && round < 500; ++round) {
        good = sendto(self.get(), "", 1, 0, address, sizeof(loopback)) == 1;
    }
    return good ? 0 : 1;
}

/// pair [SECONDS]: a second thread calls itself "hot" after that long, and wakes now and then.
int startPair(const Arguments& arguments) {
    const std::jthread hot([&] {
        std::this_thread::sleep_for(
            std::chrono::seconds(arguments.empty() ? 0 : std::stoi(arguments[0])));
        prctl(PR_SET_NAME, "hot");
        wakeAndWork({});
    });
    return pause();
}

int askWithoutEnd(const Arguments& /*none*/) {
    while (true) {
        setAffinity(0, {3});
    }
}

/// Subscribes again and again, and never reads a signal or answers a ping.
int subscribeDeafly(const Arguments& /*none*/) {
    Bus bus;
    for (int round = 0; round < 3; ++round) {
        bus.call(bus.newCall(helperAddress(), "Subscribe", CpuSet{3}, Pid{0}, false));
        std::this_thread::sleep_for(2s);
        bus.call(bus.newCall(helperAddress(), "Unsubscribe"));
    }
    return 0;
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, int (*)(const Arguments&)> loads{{"pin", pin},
                                                                 {"wake", wakeAndWork},
                                                                 {"threads", sleepInThreeThreads},
                                                                 {"datagrams", sendDatagrams},
                                                                 {"pair", startPair},
                                                                 {"storm", askWithoutEnd},
                                                                 {"deaf", subscribeDeafly}};
    return argc < 2 ? 2 : loads.at(argv[1])({argv + 2, argv + argc});
}
