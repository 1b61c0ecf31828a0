#include "system/reservation.h"

#include "base/json.h"
#include "base/text.h"
#include "base/translation.h"

#include <linux/limits.h>
#include <sys/xattr.h>

namespace coreshield {
namespace {

constexpr const char* reservationAttribute = "user.coreshield";

} // namespace

std::optional<Reservation> Reservation::read(const std::string& slice) {
    std::string text(XATTR_SIZE_MAX, '\0');
    const ssize_t size =
        getxattr(cgroupFolder(slice).c_str(), reservationAttribute, text.data(), text.size());
    Reservation found{.slice = slice};
    const auto parse = [&] { fromJson(Json::parse(text.begin(), text.begin() + size), found); };
    return size > 0 && attempt(parse).ok() ? std::optional(found) : std::nullopt;
}

std::vector<Reservation> Reservation::all() {
    std::vector<Reservation> found;
    for (const std::string& cgroup : childrenOf("/")) {
        if (auto each = cgroup.starts_with(slicePrefix) ? read(cgroup) : std::nullopt) {
            found.push_back(std::move(*each));
        }
    }
    return found;
}

void Reservation::write() const {
    const Path folder = cgroupFolder(slice);
    const std::string text = toJson(*this).dump();
    if (cpus.empty()) {
        removexattr(folder.c_str(), reservationAttribute);
    } else if (read(slice) != *this &&
               setxattr(folder.c_str(), reservationAttribute, text.data(), text.size(), 0) != 0) {
        throw Error::system("Cannot mark " + folder.native());
    }
}

std::string Reservation::flaw() const {
    for (const Holder& holder : holders) {
        if (std::string found = flawOf(holder); !found.empty()) {
            return found;
        }
    }
    return {};
}

std::string flawOf(const Holder& holder) {
    const std::string flaw =
        holder.by == Holder::By::Partition ? Partition::read(holder.cgroup).flaw(holder.cpus) : "";
    return flaw.empty() || holder.cgroup.starts_with(Reservation::slicePrefix) ||
                   cgroupId(holder.cgroup) != 0
               ? flaw
               : "";
}

CpuSet protectedCpus() {
    return cpusOf(Reservation::all());
}

CpuSet foreignCpus() {
    const CpuSet shared = Partition::read("/").effective;
    const CpuSet missing = shared.empty() ? CpuSet{} : Machine::read().online - shared;
    return missing.empty() ? missing : missing - protectedCpus();
}

void requireUnclaimed(const CpuSet& cpus) {
    const CpuSet claimed = cpus & foreignCpus();
    if (claimed.empty()) {
        return;
    }
    std::string owner = translate("status", "Another cgroup");
    for (const std::string& cgroup : cgroupsFrom("/")) {
        const Partition partition = Partition::read(cgroup);
        if (cgroup != "/" && partition.type != "member" &&
            partition.effective.intersects(claimed)) {
            owner = printable(cgroup.substr(1));
        }
    }
    throw Error(ErrorKind::Conflict,
                filled(translate("status", "%1 claims %2 with a cpuset partition of its own. Undo "
                                           "that, or choose other CPUs."),
                       owner, claimed.label()));
}

void requireWithinOrAround(const CpuSet& cpus, const CpuSet& held) {
    if (!held.includes(cpus) && !cpus.includes(held)) {
        throw Error(
            ErrorKind::Conflict,
            filled(translate("status", "The list overlaps the protection of %1. Stay within "
                                       "%2, keep clear of it, or protect %3 to grow it."),
                   held.label(), held.toString(), (cpus | held).toString()));
    }
}

} // namespace coreshield
