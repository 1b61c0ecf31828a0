// What loading any of the eBPF objects takes.
#pragma once

#include "system/cgroups.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <map>
#include <memory>

namespace coreshield {

template <auto destroy>
struct Deleter {
    void operator()(auto* object) const { destroy(object); }
};

template <class T, auto destroy>
using Owned = std::unique_ptr<T, Deleter<destroy>>;

using Link = Owned<bpf_link, bpf_link__destroy>;

/// Sends libbpf's messages to the log. Throws if the kernel has no BTF.
void prepareLibbpf();

/// With kernel.ftrace_enabled=0, fentry programs attach without complaint and never run.
bool isFtraceOff();

/// Turns on each optional program whose hook the kernel has, such as "?tp_btf/nmi_handler". With
/// a `module`, its hooks count too.
void chooseHooks(bpf_object& object, bool withFentry, const char* module = nullptr);

bool kernelHasFunction(const char* name);

/// The kernel skips a tracing program on a CPU where another run of it was interrupted or
/// preempted.
std::uint64_t skippedRunsOf(const bpf_object& object);

/// Says why the kernel refused, from the errno of a load or an attach.
Error refusal(int code);

/// These throw refusal().
void check(int libbpfResult);
Link attach(const bpf_program* program);
auto* checked(auto* libbpfResult) {
    if (libbpfResult == nullptr) {
        throw refusal(errno);
    }
    return libbpfResult;
}

std::uint32_t pidNamespaceInode();

/// Fills in the constants of bpf/task_identity.h.
void setIdentity(auto& constants) {
    constants.pid_namespace_inode = pidNamespaceInode();
    constants.cgroup_v1 = usesCgroupV1() ? 1 : 0;
}

void storeMask(std::span<__u64> mask, const CpuSet& cpus);

/// Calls `visit` with each key and value of a hash map.
template <class Key, class Value>
void readEntries(const bpf_map* map, const auto& visit) {
    constexpr std::uint32_t batchSize = 256;
    std::vector<Key> keys(batchSize);
    std::vector<Value> values(batchSize);
    std::uint32_t bucket = 0;
    for (int result = 0; result == 0;) {
        std::uint32_t count = batchSize;
        result = bpf_map_lookup_batch(bpf_map__fd(map), &bucket, &bucket, keys.data(),
                                      values.data(), &count, nullptr);
        if (result != 0 && result != -ENOENT) {
            throw Error::system("Cannot read an eBPF table", -result);
        }
        for (std::uint32_t index = 0; index < count; ++index) {
            visit(keys[index], values[index]);
        }
    }
}

/// Takes a hash map from the entries `present` to those `wanted`. Keys in both are never absent.
template <class Key, class Value>
void storeEntries(const bpf_map* map, std::map<Key, Value>& present,
                  const std::map<Key, Value>& wanted) {
    if (present == wanted) {
        return;
    }
    for (const auto& [key, value] : present) {
        if (!wanted.contains(key)) {
            bpf_map__delete_elem(map, &key, sizeof(key), 0);
        }
    }
    for (const auto& [key, value] : wanted) {
        check(bpf_map__update_elem(map, &key, sizeof(key), &value, sizeof(value), BPF_ANY));
    }
    present = wanted;
}

} // namespace coreshield
