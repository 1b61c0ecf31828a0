// Checks a request against the machine, and says which permission it needs. Changes nothing.
// Each request is planned twice: before polkit is asked, and again before it is carried out.
#pragma once

#include "helper/protection/journal.h"

namespace coreshield {

/// The actions in polkit/org.coreshield.policy.
namespace action {
inline constexpr const char* watch = "org.coreshield.watch";
inline constexpr const char* trace = "org.coreshield.trace";
inline constexpr const char* protect = "org.coreshield.protect";
inline constexpr const char* admitOwn = "org.coreshield.admit-own";
inline constexpr const char* admitAny = "org.coreshield.admit-any";
inline constexpr const char* releaseOwn = "org.coreshield.release-own";
inline constexpr const char* releaseAny = "org.coreshield.release-any";
inline constexpr const char* changeRules = "org.coreshield.change-rules";
inline constexpr const char* readAudit = "org.coreshield.read-audit";
} // namespace action

struct Caller {
    std::string busName;
    Uid uid = 0;
    Pid pid = 0;
};

/// An action, and what exactly it is for. The password prompt shows the details.
struct Permission {
    bool operator==(const Permission&) const = default;

    std::string action;
    std::map<std::string, std::string> details;
};

struct ProtectRequest {
    CpuSet cpus;
    bool leased = false;
    ProtectOptions options;
    bool byRule = false;
    bool onDemand = false;
};

struct ProtectPlan {
    Permission permission;
    std::optional<std::size_t> existing; // The protection that covers the CPUs, or grows to.
};

struct AdmitRequest {
    /// Takes hold of the process, if `subject` is or has one, so that the request cannot come to
    /// mean another. A unit or container is looked for among the caller's own first.
    static AdmitRequest of(const CpuSet& cpus, WorkloadName subject, const Caller& caller);

    CpuSet cpus;
    WorkloadName subject;
    std::optional<Pidfd> process;
    std::optional<Uid> user;
    std::optional<Uid> awaitedUser; // The process runs as root, and is expected to become this.
    std::optional<Workload> origin; // The process has left this, and stays a part of it.
};

/// One workload of a request.
struct Admission {
    enum class Way {
        New,
        Regranted, // It is the workload that has this cgroup already.
        Pinned,    // It lies inside a workload that has these CPUs, so only its mask changes.
    };

    Workload workload;
    Way way = Way::New;
    std::vector<Pid> processes; // All that it consists of, unless it is one thread.
};

struct AdmitPlan {
    Permission permission;
    std::size_t protection = 0;
    std::vector<Admission> admissions;
};

struct WithdrawPlan {
    Permission permission;
    std::vector<std::string> cgroups; // Those of the workloads.
};

struct ReleasePlan {
    Permission permission;
    CpuSet cpus;
};

ProtectPlan planProtect(const Protections& protections, const Caller& caller,
                        const ProtectRequest& request);
AdmitPlan planAdmit(const Journal& journal, const Caller& caller, const AdmitRequest& request);
WithdrawPlan planWithdraw(const Journal& journal, const Caller& caller, WorkloadName subject);
/// No CPUs means all.
ReleasePlan planRelease(const Protections& protections, const Caller& caller, const CpuSet& cpus);

/// Whether `request` comes from the rule that made `existing`, and so replaces its options.
bool isRevision(const Protection& existing, const ProtectRequest& request);

} // namespace coreshield
