// The numbers of tasks and users, and their names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace coreshield {

using Pid = std::uint32_t;
using Uid = std::uint32_t;

struct ThreadId {
    Pid pid = 0;
    Pid tid = 0;
};

/// "jackd (PID 700)", or for a TID other than 0 "audio (thread 704 of PID 700)".
std::string taskLabel(std::string_view name, ThreadId task);
/// The account's name, or the number if it has none.
std::string userName(Uid uid);
/// The same from /etc/passwd alone, which never waits for a directory service; or else "user 1234".
std::string localUserName(Uid uid);
/// The account with this name, or else the number that `name` spells.
std::optional<Uid> findUser(const std::string& name);

} // namespace coreshield
