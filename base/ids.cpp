#include "base/ids.h"

#include "base/text.h"
#include "base/translation.h"

#include <array>
#include <memory>
#include <pwd.h>

namespace coreshield {

std::string taskLabel(std::string_view name, ThreadId task) {
    return task.tid == 0
               ? filled(translate("tasks", "%1 (PID %2)"), name, task.pid)
               : filled(translate("tasks", "%1 (thread %2 of PID %3)"), name, task.tid, task.pid);
}

std::string userName(Uid uid) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
    return found != nullptr ? printable(found->pw_name) : std::to_string(uid);
}

std::string localUserName(Uid uid) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen("/etc/passwd", "re"),
                                                               std::fclose);
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    while (file && fgetpwent_r(file.get(), &entry, strings.data(), strings.size(), &found) == 0) {
        if (entry.pw_uid == uid) {
            return printable(entry.pw_name);
        }
    }
    return fmt::format("user {}", uid);
}

std::optional<Uid> findUser(const std::string& name) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
    return found != nullptr ? found->pw_uid : toNumber<Uid>(name);
}

} // namespace coreshield
