#include "client/protect_and_admit.h"

namespace coreshield {
namespace {

void admitRest(Client& client, const ProtectJob& job, Prompt prompt,
               const ProtectJob::Outcome& outcome, const Client::Done<ProtectJob::Outcome>& done) {
    if (outcome.admissions.size() == job.workloads.size()) {
        done(outcome);
        return;
    }
    const auto& [cpus, name] = job.workloads[outcome.admissions.size()];
    client.admit(cpus, name, prompt, [=, &client](const Result<>& answer) {
        ProtectJob::Outcome next = outcome;
        const bool isLast = !answer.ok() && answer.error()->isAboutAuthorization();
        next.admissions.resize(isLast ? job.workloads.size() : next.admissions.size() + 1, answer);
        admitRest(client, job, prompt, next, done);
    });
}

} // namespace

std::optional<Error> ProtectJob::Outcome::failure() const {
    const auto failed = std::ranges::find(admissions, false, &Result<>::ok);
    return failed != admissions.end() ? failureOf(*failed) : std::nullopt;
}

void protectAndAdmit(Client& client, const ProtectJob& job, Prompt prompt,
                     const Client::Done<ProtectJob::Outcome>& done) {
    if (job.cpus.empty()) {
        admitRest(client, job, prompt, {}, done);
        return;
    }
    client.protect(job.cpus, job.leased, job.options, prompt,
                   [=, &client](const Result<Status>& answer) {
                       answer.ok() ? admitRest(client, job, prompt, {answer.value()}, done)
                                   : done(*answer.error());
                   });
}

} // namespace coreshield
