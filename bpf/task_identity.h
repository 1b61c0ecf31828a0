// SPDX-License-Identifier: GPL-2.0-or-later
// Names a task the way the helper sees it.
#pragma once

#include "bpf/kernel_types.h"

#define MAX_PID_NAMESPACE_DEPTH 8

// Inode of the helper's PID namespace (a container, WSL2), or 0 for the kernel's initial one.
const volatile __u32 pid_namespace_inode;
const volatile __u32 cgroup_v1;

static __noinline __u32 number_in_helper_namespace(struct pid* pid) {
    const unsigned int deepest = BPF_CORE_READ(pid, level);
    const char* numbers = (const char*)pid + bpf_core_field_offset(struct pid, numbers);
    for (unsigned long level = 1; level <= MAX_PID_NAMESPACE_DEPTH && level <= deepest; level++) {
        const struct upid* upid = (const void*)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace_inode) {
            return BPF_CORE_READ(upid, nr);
        }
    }
    return 0;
}

// Both are 0 for a task that the helper cannot see.
static __always_inline __u32 visible_tid(struct task_struct* task) {
    return pid_namespace_inode ? number_in_helper_namespace(task->thread_pid) : (__u32)task->pid;
}

static __always_inline __u32 visible_pid(struct task_struct* task) {
    return pid_namespace_inode ? number_in_helper_namespace(task->group_leader->thread_pid)
                               : (__u32)task->tgid;
}

// `name` has 16 bytes, aligned to 8. A memcpy of characters would move them one by one.
static __always_inline void copy_name(char* name, const struct task_struct* task) {
    __builtin_memcpy(__builtin_assume_aligned(name, 8), __builtin_assume_aligned(task->comm, 8),
                     16);
}

// Whether its system call has the numbers and registers of a 32-bit program.
static __always_inline bool is_32_bit(struct task_struct* task) {
#ifdef __TARGET_ARCH_x86
    return task->thread_info.status & TS_COMPAT;
#else
    return task->thread_info.flags & TIF_32BIT;
#endif
}

// In the hierarchy that has cpusets.
static __always_inline struct cgroup* cgroup_of(struct task_struct* task) {
    return cgroup_v1 ? task->cgroups->subsys[0]->cgroup : task->cgroups->dfl_cgrp;
}

// From a cgroup up to the root, or as far as the nesting of any real workload goes.
#define FOR_EACH_ANCESTOR(cgroup)                                                                  \
    for (int depth = 0; depth < 8 && (cgroup)->self.parent;                                        \
         depth++, (cgroup) = (cgroup)->self.parent->cgroup)

// The ID of the innermost cgroup around the task that is a key of `workloads`, or 0.
static __always_inline __u64 workload_of(void* workloads, struct task_struct* task) {
    struct cgroup* cgroup = cgroup_of(task);
    FOR_EACH_ANCESTOR(cgroup) {
        const __u64 id = cgroup->kn->id;
        if (bpf_map_lookup_elem(workloads, &id)) {
            return id;
        }
    }
    return 0;
}

// A global function takes an address only as a number.
static __always_inline __u64 address_of(const void* pointer) {
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), (const void*)&pointer);
    return address;
}
