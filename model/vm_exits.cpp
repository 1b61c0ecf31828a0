#include "model/vm_exits.h"

#include "base/rows.h"
#include "base/translation.h"

namespace coreshield {
namespace {

constexpr std::size_t mostKindsOfExit = 32;
constexpr std::array exitLists{&VcpuUsage::exits, &VcpuUsage::hypercalls, &VcpuUsage::returns};

void mergeExits(std::vector<ExitStats>& rows) {
    mergeRows(
        rows, [](const ExitStats& row) { return std::string_view(row.name); },
        [](const ExitStats& row) { return std::tuple(!row.name.empty(), row.count, row.ns); },
        [](ExitStats& row, const ExitStats& later) {
            row.count += later.count;
            row.ns += later.ns;
            row.worstNs = std::max(row.worstNs, later.worstNs);
        });
}

void mergeVcpus(std::vector<VcpuUsage>& rows) {
    mergeRows(
        rows, [](const VcpuUsage& row) { return std::pair(row.pid, row.tid); },
        [](const VcpuUsage& row) { return std::pair(row.tid != 0, row.exitCount()); },
        [](VcpuUsage& row, const VcpuUsage& later) {
            row.vm = later.vm;
            for (const auto list : exitLists) {
                append(row.*list, later.*list);
            }
        });
}

} // namespace

Steal& Steal::operator+=(const Steal& other) {
    intervalNs += other.intervalNs;
    ns += other.ns;
    return *this;
}

double Steal::share() const {
    return intervalNs == 0
               ? 0
               : std::min(static_cast<double>(ns) / static_cast<double>(intervalNs), 1.0);
}

VcpuUsage VcpuUsage::anonymous() const {
    return {.exits = exits, .hypercalls = hypercalls, .returns = returns};
}

std::string VcpuUsage::label() const {
    return tid == 0 ? translate("vms", "(other vCPUs)")
                    : filled(translate("vms", "vCPU %1 of %2"), index, vm);
}

std::uint64_t VcpuUsage::exitCount() const {
    std::uint64_t count = 0;
    for (const ExitStats& row : exits) {
        count += row.count;
    }
    return count;
}

void tidyVcpus(std::vector<VcpuUsage>& vcpus, std::size_t most) {
    mergeVcpus(vcpus);
    if (vcpus.size() > most) {
        for (auto index = most; index < vcpus.size(); ++index) {
            vcpus[index] = vcpus[index].anonymous();
        }
        mergeVcpus(vcpus);
    }
    for (VcpuUsage& vcpu : vcpus) {
        for (const auto list : exitLists) {
            std::vector<ExitStats>& rows = vcpu.*list;
            mergeExits(rows);
            if (rows.size() > mostKindsOfExit) {
                for (auto index = mostKindsOfExit; index < rows.size(); ++index) {
                    rows[index].name.clear();
                }
                mergeExits(rows);
            }
        }
    }
}

} // namespace coreshield
