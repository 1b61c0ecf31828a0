#include "helper/rules/accounts.h"

#include <array>
#include <pwd.h>

namespace coreshield {
namespace {

std::optional<Uid> findLocalUser(const std::string& name) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen("/etc/passwd", "re"),
                                                               std::fclose);
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    while (file && fgetpwent_r(file.get(), &entry, strings.data(), strings.size(), &found) == 0) {
        if (entry.pw_name == name) {
            return entry.pw_uid;
        }
    }
    return std::nullopt;
}

} // namespace

void Accounts::follow(const std::set<std::string>& names) {
    std::erase_if(known_, [&](const auto& each) { return !names.contains(each.first); });
    for (const std::string& name : names) {
        if (known_.contains(name)) {
            continue;
        }
        if (const auto uid = findLocalUser(name)) { // It need not queue behind a slow name.
            known_[name] = uid;
        } else if (awaited_.insert(name).second) {
            lookUp(name, [] {});
        }
    }
}

void Accounts::renew() {
    if (worker_.backlog() == 0) {
        for (const auto& each : known_) {
            lookUp(each.first, [] {});
        }
    }
}

void Accounts::lookUp(const std::string& name, Callback done) {
    const auto found = std::make_shared<std::optional<Uid>>();
    worker_.post([name, found] { *found = findUser(name); },
                 [this, name, found, done = std::move(done)](const Result<>&) {
                     const bool hasChanged = std::exchange(known_[name], *found) != *found;
                     const auto told = attempt([&] {
                         if (awaited_.erase(name) > 0 || hasChanged) {
                             onChange_();
                         }
                     });
                     done();
                     told.value();
                 });
}

void Accounts::whenKnown(const Callback& done) {
    if (awaited_.empty()) {
        done();
    } else {
        worker_.post([] {}, [done](const Result<>&) { done(); });
    }
}

std::optional<Uid> Accounts::uidOf(const std::string& name) const {
    const auto found = known_.find(name);
    return found != known_.end() ? found->second : std::nullopt;
}

} // namespace coreshield
