#pragma once

#include "client/protect_and_admit.h"

namespace coreshield {

/// Runs `request`. If that needs a password and no desktop agent can ask for it, runs it again with
/// polkit's text agent on the terminal.
void withPassword(const std::function<void()>& request);

/// Makes a call that may prompt, and waits for it: `ask<Status>(client, &Client::status)`.
template <class T = std::monostate, class... Arguments>
T ask(Client& client, auto method, const Arguments&... arguments) {
    T answer;
    withPassword([&] { answer = client.await<T>(method, arguments..., Prompt::IfNeeded); });
    return answer;
}

/// Carries out the job, with a password for whichever step needs one.
ProtectJob::Outcome ask(Client& client, const ProtectJob& job);

} // namespace coreshield
