#pragma once

#include "client/client.h"

namespace coreshield {

/// Protecting some CPUs, and then admitting workloads to them. Either part may be left out.
struct ProtectJob {
    struct Workload {
        CpuSet cpus;
        WorkloadName name;
    };

    struct Outcome {
        /// The first failure among the workloads.
        std::optional<Error> failure() const;

        std::optional<Status> status;     // As the protection left it.
        std::vector<Result<>> admissions; // One for each workload.
    };

    CpuSet cpus;
    bool leased = false;
    ProtectOptions options;
    std::vector<Workload> workloads;
};

/// A call like those of Client. It fails as a whole only if protecting does. A workload that fails
/// does not stop the others, unless it was not authorized: the user is not asked again.
void protectAndAdmit(Client& client, const ProtectJob& job, Prompt prompt,
                     const Client::Done<ProtectJob::Outcome>& done);

} // namespace coreshield
