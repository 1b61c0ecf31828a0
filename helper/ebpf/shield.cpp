#include "helper/ebpf/shield.h"

#include "bpf/shield_abi.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/text.h"
#include "helper/ebpf/loading.h"

#include <cstring>
#include <fmt/core.h>
#include <shield.skel.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Ends one collect(), which a program that never stops asking could otherwise prolong for ever.
constexpr std::size_t maxAttemptsPerHarvest = 8192;

std::string textOf(std::span<const char> field) {
    return printable({field.data(), strnlen(field.data(), field.size())});
}

std::string pathOf(const cs_attempt& event) {
    const std::string_view parts(event.path,
                                 std::min<std::size_t>(event.path_bytes, sizeof(event.path)));
    std::string path;
    for (const auto part : split(parts, std::string_view("\0", 1))) {
        path.insert(0, "/" + printable(part));
    }
    return event.path_complete != 0 || path.empty() ? path : "…" + path;
}

Attempt decode(const cs_attempt& event, std::span<const std::uint64_t> masks) {
    const auto unixMs = (unixTimeNs() - (monotonicNs() - event.monotonic_ns)) / 1'000'000;
    return {.intruder = {.pid = event.caller.pid,
                         .name = textOf(event.caller.name),
                         .uid = event.uid,
                         .executable = pathOf(event),
                         .unit = textOf(event.unit),
                         .targetPid = event.target.pid,
                         .targetTid = event.target.tid,
                         .targetName = textOf(event.target.name),
                         .onCpu = event.on_cpu,
                         .asked = CpuSet::fromWords(masks.first(masks.size() / 2)),
                         .granted = CpuSet::fromWords(masks.last(masks.size() / 2)),
                         .firstUnixMs = unixMs,
                         .lastUnixMs = unixMs},
            .succeeded = event.result == 0,
            .targetPartitionId = event.target_partition_id};
}

void store(std::span<__u64> mask, const CpuSet& cpus) {
    for (std::size_t index = 0; index < mask.size(); ++index) {
        mask[index] = index < cpus.words().size() ? cpus.words()[index] : 0;
    }
}

} // namespace

struct Shield::Kernel {
    static int onRecord(void* context, void* record, std::size_t size) noexcept {
        auto& self = *static_cast<Kernel*>(context);
        const auto* event = static_cast<const cs_attempt*>(record);
        std::vector<std::uint64_t> masks((size - sizeof(*event)) / sizeof(std::uint64_t));
        std::memcpy(masks.data(), event + 1, size - sizeof(*event));
        Attempt& attempt = self.attempts.emplace_back(decode(*event, masks));
        // A mask of all ones names CPUs that do not exist.
        attempt.intruder.asked = attempt.intruder.asked & self.possible;
        return self.attempts.size() < maxAttemptsPerHarvest ? 0 : -EAGAIN;
    }

    CpuSet possible = Machine::read().possible;
    Owned<shield_bpf, shield_bpf__destroy> skeleton;
    Owned<ring_buffer, ring_buffer__free> ring;
    std::vector<Link> links;
    std::vector<Attempt> attempts;
    std::uint64_t requestsForAllCpus = 0;
    std::uint64_t lostEvents = 0;
};

Shield::Shield() : kernel_(std::make_unique<Kernel>()) {
    prepareLibbpf();
    auto& skeleton = kernel_->skeleton;
    skeleton.reset(shield_bpf__open());
    if (!skeleton) {
        throw refusal(errno);
    }
    skeleton->rodata->pid_namespace_inode = pidNamespaceInode();
    skeleton->rodata->mask_words = static_cast<std::uint32_t>(kernel_->possible.words().size());
    skeleton->rodata->helper_pid = static_cast<std::uint32_t>(getpid());
    try {
        if (isFtraceOff()) {
            throw Error(ErrorKind::Unsupported, "kernel.ftrace_enabled is 0");
        }
        if (const int failure = shield_bpf__load(skeleton.get()); failure != 0) {
            throw refusal(-failure);
        }
        // The exit comes first, so that no call is noted and never cleared.
        for (const auto* program :
             {skeleton->progs.on_result, skeleton->progs.on_target, skeleton->progs.on_request}) {
            kernel_->links.push_back(attach(program));
        }
    } catch (const Error& error) {
        throw Error(error.kind(), fmt::format("it needs fentry hooks, and {}", error.what()));
    }
    kernel_->ring.reset(ring_buffer__new(bpf_map__fd(skeleton->maps.attempts), Kernel::onRecord,
                                         kernel_.get(), nullptr));
    if (!kernel_->ring) {
        throw refusal(errno);
    }
}

Shield::~Shield() = default;

void Shield::setCpus(const CpuSet& protectedCpus, const CpuSet& online) {
    store(kernel_->skeleton->bss->online_cpus, online);
    store(kernel_->skeleton->bss->protected_cpus, protectedCpus);
}

Shield::Harvest Shield::collect() {
    ring_buffer__consume(kernel_->ring.get());
    const auto growth = [](std::uint64_t& reported, std::uint64_t total) {
        return total - std::exchange(reported, total);
    };
    const auto& shared = *kernel_->skeleton->bss;
    return {.attempts = std::exchange(kernel_->attempts, {}),
            .requestsForAllCpus = growth(kernel_->requestsForAllCpus, shared.requests_for_all_cpus),
            .lostEvents = growth(kernel_->lostEvents, shared.lost_events)};
}

} // namespace coreshield
