#pragma once

#include "base/ids.h"
#include "helper/loop/worker.h"

#include <map>
#include <set>

namespace coreshield {

/// The users that rules name. A directory service can take many seconds to answer, so they are
/// looked up on a thread that nothing else waits for.
class Accounts {
public:
    using Callback = std::function<void()>;

    /// `onChange` runs when a name has got its first answer, or another.
    Accounts(EventLoop& loop, Callback onChange) : onChange_(std::move(onChange)), worker_(loop) {}

    /// Looks up the names that are new, and forgets all that are not among them.
    void follow(const std::set<std::string>& names);
    /// Looks them all up again, unless it is still busy.
    void renew();
    /// Looks up one name, whether or not it is followed, and then calls `done`.
    void lookUp(const std::string& name, Callback done);
    /// Calls `done` once no name awaits its first answer, which may be at once.
    void whenKnown(const Callback& done);

    bool isAwaited(const std::string& name) const { return awaited_.contains(name); }
    std::optional<Uid> uidOf(const std::string& name) const;

private:
    Callback onChange_;
    std::map<std::string, std::optional<Uid>> known_;
    std::set<std::string> awaited_;
    Worker worker_;
};

} // namespace coreshield
