#include "helper/protection/handover.h"

#include "helper/protection/child_cgroups.h"
#include "system/reservation.h"

#include <map>
#include <ranges>
#include <set>

namespace coreshield {
namespace {

constexpr const char* controllersFile = "cgroup.subtree_control";
constexpr const char* cpusFile = "cpuset.cpus";
constexpr const char* exclusiveFile = "cpuset.cpus.exclusive";
constexpr const char* typeFile = "cpuset.cpus.partition";
constexpr const char* noPartition = "member";

std::string readControl(const std::string& cgroup, const char* file) {
    return readValue(cgroupFolder(cgroup) / file);
}

CpuSet readCpus(const std::string& cgroup, const char* file) {
    return CpuSet::fromKernel(readControl(cgroup, file));
}

bool hasController(const std::string& cgroup) {
    return listsCpuset(cgroup, controllersFile);
}

class HandoverPlanner {
public:
    HandoverPlanner(const Journal& journal, CpuSet online)
        : journal_(journal), online_(std::move(online)) {
        for (const Holder& holder : journal.holders) {
            if (holder.by == Holder::By::Partition) {
                want(holder);
            }
        }
        takeInClaims();
    }

    Handover plan() {
        for (auto& [cgroup, node] : nodes_) {
            prepare(cgroup, node);
        }
        confineWorkloads();
        for (auto& [cgroup, node] : std::views::reverse(nodes_)) {
            giveUp(cgroup, node);
        }
        for (const Protection& protection : journal_.protections) {
            giveUpSlice(protection.slice);
        }
        for (auto& [cgroup, node] : nodes_) {
            take(cgroup, node);
        }
        for (const auto& [slice, node] : slices_) {
            takeSlice(slice, node);
        }
        for (const auto& [cgroup, node] : std::views::reverse(nodes_)) {
            cleanUp(cgroup, node);
        }
        for (auto& [cgroup, node] : nodes_) {
            handover_.claimsDuring.push_back(node.claim);
            node.claim.holds = node.type != noPartition;
            node.claim.enabled = node.claim.enabled && node.controller;
            if (node.controller || !node.cpus.empty()) {
                handover_.claimsAfter.push_back(node.claim);
            }
        }
        return handover_;
    }

private:
    using Kind = Handover::Step::Kind;

    /// What a cgroup is to be like.
    struct Node {
        CpuSet cpus;
        std::string type = noPartition;
        bool controller = false;
        bool anchor = false;
        Claim claim;
        // As giving up leaves them.
        CpuSet cpusLeft;
        std::string typeLeft;
    };

    void write(const std::string& cgroup, const char* file, std::string value) {
        handover_.steps.push_back({Kind::Write, cgroup, file, std::move(value)});
    }

    void want(const Holder& holder) {
        if (holder.cgroup.starts_with(Reservation::slicePrefix)) {
            slices_[holder.cgroup] = {holder.cpus, partitionTypeOf(holder)};
            nodes_["/"].controller = true;
            return;
        }
        nodes_[holder.cgroup].type = partitionTypeOf(holder);
        for (std::string cgroup = holder.cgroup; Path(cgroup).has_relative_path();
             cgroup = parentOf(cgroup)) {
            nodes_[cgroup].cpus = nodes_[cgroup].cpus | holder.cpus;
            nodes_[parentOf(cgroup)].controller = true;
        }
        if (holder.cgroup.ends_with(sharedHolderName)) {
            nodes_[holder.cgroup].controller = true;
        } else if (parentOf(holder.cgroup) != "/" &&
                   readControl(holder.cgroup, "cgroup.type") != "threaded") {
            nodes_[parentOf(holder.cgroup)].anchor = true;
        }
    }

    void takeInClaims() {
        for (const Claim& claim : journal_.claims) {
            if (claim.id == cgroupId(claim.cgroup)) {
                nodes_[claim.cgroup].claim = claim;
            }
        }
        std::erase_if(nodes_, [](const auto& each) { return cgroupId(each.first) == 0; });
        for (auto& [cgroup, node] : nodes_) {
            if (node.claim.id == 0) {
                node.claim = {cgroup, cgroupId(cgroup), readCpus(cgroup, exclusiveFile)};
            }
            node.claim.holds = node.claim.holds || node.type != noPartition;
        }
    }

    void prepare(const std::string& cgroup, Node& node) {
        if (node.controller && !hasController(cgroup)) {
            write(cgroup, controllersFile, "+cpuset");
            node.claim.enabled = true;
            for (const std::string& child : childrenOf(cgroup)) {
                node.claim.youngestChild = std::max(node.claim.youngestChild, cgroupId(child));
            }
        }
        if (const std::string anchor = Path(cgroup) / Handover::anchorName;
            node.anchor && !hasController(anchor)) {
            handover_.steps.push_back({Kind::MakeCgroup, anchor});
            write(anchor, controllersFile, "+cpuset");
        }
    }

    void confineWorkloads() {
        for (const Workload& workload : journal_.workloads) {
            const auto holder = nodes_.find(workload.holder());
            if (!workload.home.empty() && workload.stage != Stage::Ending &&
                holder != nodes_.end() && holder->second.type != noPartition &&
                readCpus(workload.cgroup, cpusFile) != workload.cpus) {
                write(workload.cgroup, cpusFile, workload.cpus.toString());
            }
        }
    }

    /// Ends the partition, unless it holds some of `node`'s CPUs as it should.
    bool keepsPartition(const std::string& cgroup, Node& node, const CpuSet& present) {
        node.typeLeft = readControl(cgroup, typeFile);
        const bool stays = node.type != noPartition && present.intersects(node.cpus) &&
                           (node.typeLeft == "root" || node.typeLeft == "isolated") &&
                           readCpus(cgroup, "cpuset.cpus.effective") == (present & online_);
        if (!stays && !node.typeLeft.empty() &&
            std::exchange(node.typeLeft, noPartition) != noPartition) {
            write(cgroup, typeFile, noPartition);
        }
        return stays;
    }

    static CpuSet exclusiveFor(const Node& node) {
        return node.type != noPartition ? node.cpus : node.cpus | node.claim.ownExclusive;
    }

    void giveUp(const std::string& cgroup, Node& node) {
        const CpuSet present = readCpus(cgroup, exclusiveFile);
        if (node.claim.holds) {
            keepsPartition(cgroup, node, present);
        }
        node.cpusLeft = present & exclusiveFor(node);
        if (node.cpusLeft != present) {
            write(cgroup, exclusiveFile, node.cpusLeft.toString());
        }
    }

    void giveUpSlice(const std::string& slice) {
        Node& node = slices_[slice];
        const CpuSet present = readCpus(slice, cpusFile);
        node.cpusLeft = keepsPartition(slice, node, present) ? present & node.cpus : CpuSet{};
        if (node.cpusLeft != present) {
            write(slice, cpusFile, node.cpusLeft.toString());
        }
    }

    void take(const std::string& cgroup, const Node& node) {
        if (exclusiveFor(node) != node.cpusLeft) {
            write(cgroup, exclusiveFile, exclusiveFor(node).toString());
        }
        if (node.type != noPartition && node.type != node.typeLeft) {
            write(cgroup, typeFile, node.type);
        }
    }

    /// The type goes first. In the other order, 6.12 refuses isolcpus CPUs, and lets a sibling
    /// break the partition later.
    void takeSlice(const std::string& slice, const Node& node) {
        if (node.type != noPartition && node.type != node.typeLeft) {
            write(slice, typeFile, node.type);
        }
        if (node.cpus != node.cpusLeft) {
            write(slice, cpusFile, node.cpus.toString());
        }
    }

    /// systemd counts on the controller for a unit that it has delegated it to meanwhile.
    bool isNeededByOthers(const Claim& claim) const {
        return !claim.cgroup.ends_with(sharedHolderName) &&
               std::ranges::any_of(childrenOf(claim.cgroup), [&](const std::string& child) {
                   return !slices_.contains(child) && !child.ends_with(Handover::anchorName) &&
                          (!readControl(child, cpusFile).empty() ||
                           !readControl(child, "cpuset.mems").empty() ||
                           (hasController(child) && !disabled_.contains(child)) ||
                           (cgroupId(child) > claim.youngestChild && isDelegated(child)));
               });
    }

    void cleanUp(const std::string& cgroup, const Node& node) {
        if (const std::string anchor = Path(cgroup) / Handover::anchorName;
            !node.anchor && cgroupId(anchor) != 0) {
            handover_.steps.push_back({Kind::RemoveCgroup, anchor});
        }
        if (!node.controller && node.claim.enabled && hasController(cgroup) &&
            !isNeededByOthers(node.claim)) {
            write(cgroup, controllersFile, "-cpuset");
            disabled_.insert(cgroup);
        }
    }

    const Journal& journal_;
    CpuSet online_;
    std::map<std::string, Node> nodes_; // Parents sort before their children.
    std::map<std::string, Node> slices_;
    std::set<std::string> disabled_;
    Handover handover_;
};

} // namespace

Handover Handover::plan(const Journal& journal, const CpuSet& online) {
    return HandoverPlanner(journal, online).plan();
}

std::string partitionTypeOf(const Holder& holder) {
    return holder.balanced ? "root" : "isolated";
}

} // namespace coreshield
