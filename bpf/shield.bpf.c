// SPDX-License-Identifier: GPL-2.0-or-later
// The shield reports each affinity request that names a protected CPU. The cpuset partition does
// the refusing; where none holds, the guard does.
//
// The hooks sit on the kernel's own sched_setaffinity(), which gets the kernel's copy of the mask
// from 64-bit and 32-bit callers alike, and which no other system call passes.
#include "bpf/origin.h"
#include "bpf/shield_maps.h"

#define EINVAL 22

char LICENSE[] SEC("license") = "GPL";

__u64 protected_cpus[CS_MASK_WORDS];
__u64 guarded_cpus[CS_MASK_WORDS];
__u64 online_cpus[CS_MASK_WORDS];
__u64 requests_for_all_cpus;
__u64 lost_events;
__u64 bypasses;

struct call {
    __u64 target_mask; // A kernel address; it stays in this map.
    __u64 target_partition_id;
    __u64 protected_asked;
    struct cs_party target;
    __u32 on_cpu;
    bool names_guarded;
    bool listed;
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

// Only the first of a series goes through the ring, so a storm cannot crowd out anyone else.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, struct cs_series);
    __type(value, __u64);
} repeats SEC(".maps");

static __always_inline void describe(struct cs_party* party, struct task_struct* task) {
    party->pid = visible_pid(task);
    party->tid = visible_tid(task);
    __builtin_memcpy(party->name, task->comm, sizeof(party->name));
}

static __always_inline __u64 word_of(const void* mask, __u32 index) {
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof(word), (const __u64*)mask + index);
    return word;
}

SEC("fentry/sched_setaffinity")
int BPF_PROG(on_request, int pid, const struct cpumask* mask) {
    __u64 protected_asked = 0;
    __u64 guarded_asked = 0;
    __u64 online_left_out = 0;
    FOR_EACH_WORD(index) {
        const __u64 word = word_of(mask, index);
        protected_asked |= word & protected_cpus[index];
        guarded_asked |= word & guarded_cpus[index];
        online_left_out |= ~word & online_cpus[index];
    }
    struct task_struct* caller = bpf_get_current_task_btf();
    if (!protected_asked || visible_pid(caller) == helper_pid) {
        return 0;
    }
    const __u32 key = caller->pid;
    // The call may move the caller, so its CPU is noted now.
    struct call call = {.protected_asked = protected_asked,
                        .on_cpu = bpf_get_smp_processor_id(),
                        .names_guarded = guarded_asked != 0,
                        .listed = true};
    if (!online_left_out && !bpf_map_lookup_elem(&redirections, &key)) {
        __sync_fetch_and_add(&requests_for_all_cpus, 1);
        if (!guarded_asked) {
            return 0;
        }
        call.listed = false;
    }
    if (bpf_map_update_elem(&calls, &key, &call, BPF_ANY)) {
        __sync_fetch_and_add(&lost_events, 1);
        __sync_fetch_and_add(&bypasses, 1);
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

// The hook has no mask, and also serves policy changes and cgroup moves. `calls` tells them apart.
static __always_inline int guard(struct task_struct* target) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct call* call = bpf_map_lookup_elem(&calls, &key);
    return call && call->names_guarded && !is_admitted(target) ? -EINVAL : 0;
}

// One of these two is loaded. The first is better, as the kernel may skip a run of the second.
SEC("lsm/task_setscheduler")
int BPF_PROG(guard_as_lsm, struct task_struct* target) {
    return guard(target);
}

SEC("fmod_ret/security_task_setscheduler")
int BPF_PROG(guard_by_return, struct task_struct* target) {
    return guard(target);
}

// io_uring and cpusets set masks without the system call. The helper then looks for strays.
SEC("fexit/set_cpus_allowed_ptr")
int BPF_PROG(on_bypass, struct task_struct* task, const struct cpumask* mask) {
    __u64 protected_given = 0;
    FOR_EACH_WORD(index) {
        protected_given |= word_of(mask, index) & protected_cpus[index];
    }
    if (protected_given && !(task->flags & PF_KTHREAD) && !is_admitted(task)) {
        __sync_fetch_and_add(&bypasses, 1);
    }
    return 0;
}

static __always_inline void report(const struct call* call, const void* mask, long result) {
    struct task_struct* caller = bpf_get_current_task_btf();
    const __u32 tid = caller->pid;
    const struct redirection* redirection = bpf_map_lookup_elem(&redirections, &tid);
    const struct cs_series series = {.exec_id = caller->self_exec_id,
                                     .protected_asked = call->protected_asked,
                                     .target_partition_id = call->target_partition_id,
                                     .kernel_pid = caller->tgid,
                                     .on_cpu = call->on_cpu,
                                     .result = (__s32)result,
                                     .redirected = redirection != NULL};
    __u64* count = bpf_map_lookup_elem(&repeats, &series);
    if (count) {
        __sync_fetch_and_add(count, 1);
        return;
    }
    const __u32 mask_bytes = mask_words * sizeof(__u64);
    struct cs_attempt* attempt =
        bpf_ringbuf_reserve(&attempts, sizeof(*attempt) + 2UL * mask_bytes, 0);
    if (!attempt) {
        __sync_fetch_and_add(&lost_events, 1);
        return;
    }
    const __u64 none = 0;
    bpf_map_update_elem(&repeats, &series, &none, BPF_NOEXIST);
    attempt->monotonic_ns = bpf_ktime_get_ns();
    attempt->series = series;
    attempt->target = call->target;
    attempt->uid = caller->real_cred->uid.val;
    describe(&attempt->caller, caller);
    char* masks = (char*)(attempt + 1);
    bpf_probe_read_kernel(masks, mask_bytes, redirection ? redirection->asked : mask);
    bpf_probe_read_kernel(masks + mask_bytes, mask_bytes, (const void*)call->target_mask);
    describe_origin(&attempt->origin, caller);
    // A wake-up would interrupt this CPU. The helper reads on a timer.
    bpf_ringbuf_submit(attempt, BPF_RB_NO_WAKEUP);
}

SEC("fexit/sched_setaffinity")
int BPF_PROG(on_result, int pid, const struct cpumask* mask, long result) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct call* call = bpf_map_lookup_elem(&calls, &key);
    if (call) {
        if (call->listed) {
            report(call, mask, result);
        }
        bpf_map_delete_elem(&calls, &key);
    }
    return 0;
}
