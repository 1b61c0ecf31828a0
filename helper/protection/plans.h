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
};

struct ProtectPlan {
    Permission permission;
    std::optional<std::size_t> existing; // The protection that already covers the CPUs.
};

struct AdmitRequest {
    CpuSet cpus;
    Pid id = 0;
    bool isThread = false;
};

struct AdmitPlan {
    Permission permission;
    std::size_t protection = 0;
    Change change;              // Without its target. `before` is where release returns it to.
    std::string label;          // "Process 700" or "Thread 704"
    bool alreadyInside = false; // Only its mask changes.
};

struct VmPlan {
    Permission permission;
    std::vector<AdmitRequest> threads;
};

struct ReleasePlan {
    Permission permission;
    CpuSet cpus; // Whole protections.
};

ProtectPlan planProtect(const Protections& protections, const Caller& caller,
                        const ProtectRequest& request);
AdmitPlan planAdmit(const Journal& journal, const Caller& caller, const AdmitRequest& request);
VmPlan planAdmitVm(const Journal& journal, const Caller& caller, const CpuSet& cpus, Pid pid);
/// No CPUs means all.
ReleasePlan planRelease(const Protections& protections, const Caller& caller, const CpuSet& cpus);

/// Where what is in `cgroup` first came from, if it is admitted; otherwise `cgroup`.
std::string homeOf(const Journal& journal, const std::string& cgroup);
/// Whether `request` comes from the rule that made `existing`, and so replaces its options.
bool isRevision(const Protection& existing, const ProtectRequest& request);
/// Whether `change` is an admission whose cgroup still holds a task.
bool isLiveAdmission(const Change& change);
/// `cause` is a sentence.
Error cannotAdmitThread(std::string_view cause);

} // namespace coreshield
