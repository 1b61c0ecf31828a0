#include "helper/protection/irqbalance.h"

#include "common/text.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr const char* socketFolder = "/run/irqbalance";
constexpr std::size_t maxRequestBytes = 500;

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

/// It takes one request per connection, from root only, and closes when it has dealt with it.
std::string ask(Pid pid, const std::string& request) {
    if (request.size() >= maxRequestBytes) {
        throw Error(ErrorKind::LimitExceeded, "The list of CPUs is too long for its socket.");
    }
    const FileDescriptor peer(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 2};
    const int on = 1;
    setsockopt(peer.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(peer.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    setsockopt(peer.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format_to_n(address.sun_path, sizeof(address.sun_path) - 1, "{}/irqbalance{}.sock",
                     socketFolder, pid);
    if (connect(peer.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
        send(peer.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
        throw Error::system("Cannot reach its socket");
    }
    std::string reply;
    std::array<char, 4096> block{};
    while (const auto count = TEMP_FAILURE_RETRY(recv(peer.get(), block.data(), block.size(), 0))) {
        if (count < 0) {
            throw Error::system("It does not answer");
        }
        reply.append(block.data(), static_cast<std::size_t>(count));
    }
    return reply;
}

} // namespace

std::optional<IrqbalanceSetup> IrqbalanceSetup::parse(std::string_view reply) {
    const auto words = split(reply, std::string_view(" \n\0", 3));
    if (words.size() < 4 || words[0] != "SLEEP" || words[words.size() - 2] != "BANNED") {
        return std::nullopt;
    }
    const auto seconds = toNumber<std::uint32_t>(words[1]);
    const auto banned = attempt([&] { return CpuSet::fromHex(words.back()); });
    if (!seconds || banned.error() != nullptr) {
        return std::nullopt;
    }
    return IrqbalanceSetup{std::chrono::seconds(*seconds), banned.value()};
}

void Irqbalance::apply(const CpuSet& reserved, News& news) {
    Ban& ban = journal_.irqbalance;
    trouble_.reset();
    const auto pid = findIrqbalance();
    if (pid && (!reserved.empty() || ban.pid == *pid)) {
        if (const auto told = attempt([&] { steer(*pid, reserved, news); });
            told.error() != nullptr) {
            trouble_ = {reserved, fmt::format("irqbalance cannot be told to avoid {}. {} Set "
                                              "IRQBALANCE_BANNED_CPULIST, or stop it.",
                                              reserved.label(), told.error()->what())};
        }
    }
    wasSteering_ = !reserved.empty();
    if (ban.pid != 0 && (!pid || reserved.empty())) {
        lifted_ = std::exchange(ban, {});
        contested_ = false;
        backoff_.forget();
    }
}

void Irqbalance::steer(Pid pid, const CpuSet& reserved, News& news) {
    const auto setup = IrqbalanceSetup::parse(ask(pid, "setup"));
    if (!setup) {
        throw Error(ErrorKind::Unsupported, "Its answer is not understood.");
    }
    const auto now = Backoff::Clock::now();
    const bool mayBeStale = toldAt_ && now - *toldAt_ < setup->interval + std::chrono::seconds(2);
    Ban& ban = journal_.irqbalance;
    const bool isNew = ban.pid != pid;
    const bool adopted = !isNew && !toldAt_; // An earlier helper may have died before telling it.
    if (isNew) {
        const CpuSet own = lifted_.pid == pid && mayBeStale ? lifted_.own : setup->banned;
        ban = {pid, own, own};
    } else if (!adopted && !mayBeStale && setup->banned != ban.told) {
        ban = {pid, setup->banned, setup->banned};
        contested_ = true;
    }
    const CpuSet wanted = ban.own | reserved;
    if (wanted == ban.told && !adopted) {
        contested_ = false;
        return;
    }
    if (contested_ && !backoff_.allows("bans")) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("Another program keeps changing its bans, {}.", Backoff::policy));
    }
    journal_.tryCommit();
    ask(pid, "settings cpus " + (wanted.empty() ? "NULL" : wanted.toString()));
    ban.told = wanted;
    toldAt_ = now;
    journal_.tryCommit();
    if (std::exchange(contested_, false) || (isNew && wasSteering_)) {
        news.tell("irqbalance",
                  fmt::format("irqbalance {}, and was told to avoid {}.",
                              isNew ? "started" : "had its bans replaced", reserved.label()));
    }
}

void Irqbalance::report(Health& health) const {
    if (trouble_) {
        health.troubles.push_back(*trouble_);
    }
}

} // namespace coreshield
