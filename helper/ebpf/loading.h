// What loading any of the eBPF objects takes.
#pragma once

#include "common/error.h"

#include <bpf/libbpf.h>
#include <memory>

namespace coreshield {

template <auto destroy>
struct Destroyer {
    void operator()(auto* object) const { destroy(object); }
};

template <class T, auto destroy>
using Owned = std::unique_ptr<T, Destroyer<destroy>>;

using Link = Owned<bpf_link, bpf_link__destroy>;

/// Sends libbpf's messages to the log. Throws if the kernel has no BTF.
void prepareLibbpf();

/// With kernel.ftrace_enabled=0, fentry programs attach without complaint and never run.
bool isFtraceOff();

/// Says why the kernel refused, from the errno of a load or an attach.
Error refusal(int code);

/// Throws refusal().
Link attach(const bpf_program* program);

/// The value for `pid_namespace_inode` in bpf/task_identity.h.
std::uint32_t pidNamespaceInode();

} // namespace coreshield
