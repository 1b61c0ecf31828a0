#include "helper/protection/irqbalance_socket.h"

#include "base/text.h"

#include <array>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace coreshield {
namespace {

constexpr const char* socketFolder = "/run/irqbalance";
constexpr std::size_t maxRequestBytes = 500;

} // namespace

std::optional<IrqbalanceSetup> IrqbalanceSetup::parse(std::string_view reply) {
    const auto words = split(reply, std::string_view(" \n\0", 3));
    if (words.size() < 4 || words[0] != "SLEEP" || words[words.size() - 2] != "BANNED") {
        return std::nullopt;
    }
    const auto seconds = toNumber<std::uint32_t>(words[1]);
    const auto banned = attempt([&] { return CpuSet::fromHex(words.back()); });
    if (!seconds || !banned.ok()) {
        return std::nullopt;
    }
    return IrqbalanceSetup{std::chrono::seconds(*seconds), banned.value()};
}

/// A socket can outlive its process, so the process is checked too.
std::optional<Pid> findIrqbalance() {
    for (const std::string& name : listFolder(socketFolder)) {
        const auto digits = split(name, "irqbalance.sock");
        const Pid pid = digits.size() == 1 ? toNumber<Pid>(digits[0]).value_or(0) : 0;
        if (const auto stat = TaskStat::read({pid, pid}); stat && stat->name == "irqbalance") {
            return pid;
        }
    }
    return std::nullopt;
}

FileDescriptor sendToIrqbalance(Pid pid, const std::string& request,
                                std::chrono::milliseconds patience) {
    if (request.size() >= maxRequestBytes) {
        throw Error(ErrorKind::LimitExceeded, "The list of CPUs is too long for its socket.");
    }
    FileDescriptor peer(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
    const int on = 1;
    setsockopt(peer.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    setsockopt(peer.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format_to_n(address.sun_path, sizeof(address.sun_path) - 1, "{}/irqbalance{}.sock",
                     socketFolder, pid);
    if (connect(peer.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
        send(peer.get(), request.data(), request.size(), MSG_NOSIGNAL) >= 0) {
        return peer;
    }
    if (errno != EAGAIN) {
        throw Error::system("Cannot reach its socket");
    }
    return {};
}

std::optional<IrqbalanceSetup> receiveSetup(const FileDescriptor& connection,
                                            std::chrono::milliseconds patience) {
    pollfd closed{.fd = connection.get(), .events = POLLRDHUP}; // It closes after its answer.
    if (poll(&closed, 1, static_cast<int>(patience.count())) <= 0) {
        return std::nullopt;
    }
    std::string reply;
    std::array<char, 4096> block{};
    for (ssize_t count = 0;
         (count = recv(closed.fd, block.data(), block.size(), MSG_DONTWAIT)) > 0;) {
        reply.append(block.data(), static_cast<std::size_t>(count));
    }
    auto setup = IrqbalanceSetup::parse(reply);
    if (!setup) {
        throw Error(ErrorKind::Unsupported, "Its answer is not understood.");
    }
    return setup;
}

} // namespace coreshield
