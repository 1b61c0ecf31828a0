// SPDX-License-Identifier: GPL-2.0-or-later
// Reports each affinity request that names a protected CPU. The cpuset partition does the refusing.
//
// The hooks sit on the kernel's own sched_setaffinity(), which gets the kernel's copy of the mask
// from 64-bit and 32-bit callers alike, and which no other system call passes.
#include "bpf/shield_abi.h"
#include "bpf/task_identity.h"

#define MAX_PATH_STEPS 24

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 mask_words = 1;
const volatile __u32 helper_pid;

__u64 protected_cpus[CS_MASK_WORDS];
__u64 online_cpus[CS_MASK_WORDS];
__u64 requests_for_all_cpus;
__u64 lost_events;

struct call {
    __u64 target_mask; // A kernel address; it stays in this map.
    __u64 target_partition_id;
    struct cs_party target;
    __u32 on_cpu;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, __u32);
    __type(value, struct call);
} calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 21);
} attempts SEC(".maps");

static __always_inline void describe(struct cs_party* party, struct task_struct* task) {
    party->pid = visible_pid(task);
    party->tid = visible_tid(task);
    __builtin_memcpy(party->name, task->comm, sizeof(party->name));
}

// Walked here because a program such as taskset is gone before the helper could ask /proc.
static __always_inline void describe_executable(struct cs_attempt* attempt,
                                                struct task_struct* task) {
    const struct file* file = task->mm->exe_file;
    const struct dentry* dentry = BPF_CORE_READ(file, f_path.dentry);
    const struct mount* mount =
        (const void*)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    attempt->path_bytes = 0;
    attempt->path_complete = 0;
    for (int step = 0; step < MAX_PATH_STEPS; step++) {
        if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount* parent = BPF_CORE_READ(mount, mnt_parent);
            if (parent == mount) {
                attempt->path_complete = 1;
                return;
            }
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = parent;
            continue;
        }
        const __u64 used = READ_ONCE(attempt->path_bytes);
        if (used >= CS_PATH_BYTES) {
            return;
        }
        const long length = bpf_probe_read_kernel_str(attempt->path + used, CS_PATH_PART_BYTES,
                                                      BPF_CORE_READ(dentry, d_name.name));
        const struct dentry* parent = BPF_CORE_READ(dentry, d_parent);
        if (length <= 0) {
            return;
        }
        attempt->path_bytes = used + length;
        if (parent == dentry) { // A file outside any tree, such as a memfd.
            return;
        }
        dentry = parent;
    }
}

SEC("fentry/sched_setaffinity")
int BPF_PROG(on_request, int pid, const struct cpumask* mask) {
    __u64 protected_asked = 0;
    __u64 online_left_out = 0;
    for (__u32 index = 0; index < mask_words && index < CS_MASK_WORDS; index++) {
        __u64 word = 0;
        bpf_probe_read_kernel(&word, sizeof(word), (const __u64*)mask + index);
        protected_asked |= word & protected_cpus[index];
        online_left_out |= ~word & online_cpus[index];
    }
    struct task_struct* caller = bpf_get_current_task_btf();
    if (!protected_asked || visible_pid(caller) == helper_pid) {
        return 0;
    }
    if (!online_left_out) {
        __sync_fetch_and_add(&requests_for_all_cpus, 1);
        return 0;
    }
    // The call may move the caller, so its CPU is noted now.
    const struct call call = {.on_cpu = bpf_get_smp_processor_id()};
    const __u32 key = caller->pid;
    if (bpf_map_update_elem(&calls, &key, &call, BPF_ANY)) {
        __sync_fetch_and_add(&lost_events, 1);
    }
    return 0;
}

// The one traceable point of the call that has the target as a task rather than a number.
SEC("fentry/security_task_setscheduler")
int BPF_PROG(on_target, struct task_struct* target) {
    const __u32 key = bpf_get_current_pid_tgid();
    struct call* call = bpf_map_lookup_elem(&calls, &key);
    if (call) {
        describe(&call->target, target);
        call->target_partition_id = parent_cgroup_id(target);
        call->target_mask = (__u64)&target->cpus_mask;
    }
    return 0;
}

SEC("fexit/sched_setaffinity")
int BPF_PROG(on_result, int pid, const struct cpumask* mask, long result) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct call* call = bpf_map_lookup_elem(&calls, &key);
    if (!call) {
        return 0;
    }
    const __u32 mask_bytes = mask_words * sizeof(__u64);
    struct cs_attempt* attempt =
        bpf_ringbuf_reserve(&attempts, sizeof(*attempt) + 2UL * mask_bytes, 0);
    if (attempt) {
        struct task_struct* caller = bpf_get_current_task_btf();
        attempt->monotonic_ns = bpf_ktime_get_ns();
        attempt->target_partition_id = call->target_partition_id;
        attempt->target = call->target;
        attempt->uid = caller->real_cred->uid.val;
        attempt->on_cpu = call->on_cpu;
        attempt->result = (__s32)result;
        describe(&attempt->caller, caller);
        bpf_probe_read_kernel_str(attempt->unit, sizeof(attempt->unit),
                                  caller->cgroups->dfl_cgrp->kn->name);
        char* masks = (char*)(attempt + 1);
        bpf_probe_read_kernel(masks, mask_bytes, mask);
        bpf_probe_read_kernel(masks + mask_bytes, mask_bytes, (const void*)call->target_mask);
        describe_executable(attempt, caller);
        // A wake-up would interrupt this CPU. The helper reads on a timer.
        bpf_ringbuf_submit(attempt, BPF_RB_NO_WAKEUP);
    } else {
        __sync_fetch_and_add(&lost_events, 1);
    }
    bpf_map_delete_elem(&calls, &key);
    return 0;
}
