#include "helper/rules/accounts.h"

namespace coreshield {

void Accounts::follow(const std::set<std::string>& names) {
    std::erase_if(known_, [&](const auto& each) { return !names.contains(each.first); });
    for (const std::string& name : names) {
        if (!known_.contains(name) && awaited_.insert(name).second) {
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
