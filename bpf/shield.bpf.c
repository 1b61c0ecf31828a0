// SPDX-License-Identifier: GPL-2.0-or-later
// The shield reports each affinity request that names a protected CPU. The guard refuses those
// that name nothing else, as a cpuset partition would, and has the helper trim any other.
//
// The hooks sit on the kernel's own sched_setaffinity(), which gets the kernel's copy of the mask
// from 64-bit and 32-bit callers alike, and which no other system call passes.
//
// While a task is preempted inside a tracing program, the kernel skips that program for every other
// task on its CPU. So the guard depends on no other program, and the helper counts skipped runs.
#include "bpf/origin.h"
#include "bpf/shield_maps.h"
#include "bpf/shield_request.h"

#define EINVAL 22

char LICENSE[] SEC("license") = "GPL";

__u64 protected_cpus[CS_MASK_WORDS];
__u64 kept_cpus[CS_MASK_WORDS]; // For the units and VMs that rules name.
__u64 online_cpus[CS_MASK_WORDS];
__u64 requests_for_all_cpus;
__u64 lost_events;
__u64 lost_moves;
__u64 has_seen_request; // The helper clears it.

struct call {
    __u64 asked_mask; // Both are kernel addresses, and stay in this map.
    __u64 target_mask;
    __u64 target_workload_id;
    __u64 protected_asked;
    struct cs_party target;
    __u32 on_cpu;
    bool target_is_expected;
    bool listed;
};

// By the hash of the name of its cgroup, the user besides root who may start such a workload.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_EXPECTED);
    __type(key, __u64);
    __type(value, __u32);
} expected SEC(".maps");

// By the TID of whoever moves a task out of a workload's cgroup.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 64);
    __type(key, __u32);
    __type(value, struct cs_move);
} leaving SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} moves SEC(".maps");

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

// The verifier checks a global function once, and not once for each path that leads to it.

// Whether `mask` has a protected CPU that the workload was not granted.
__noinline int reaches_beyond(__u64 mask, __u64 workload_id) {
    const struct cs_grant* grant = bpf_map_lookup_elem(&grants, &workload_id);
    __u64 beyond = 0;
    FOR_EACH_WORD(index) {
        const __u64 word = word_of((const void*)mask, index);
        // A workload is kept on its CPUs, as a partition would keep it.
        beyond |=
            grant ? word & online_cpus[index] & ~grant->cpus[index] : word & protected_cpus[index];
    }
    return beyond != 0;
}

// Whether a mask has a protected CPU, and none that its target may use.
__noinline int is_forbidden(__u64 mask, __u32 user_bytes, __u64 workload_id, int is_expected) {
    const struct cs_grant* grant = bpf_map_lookup_elem(&grants, &workload_id);
    __u64 protected_asked = 0;
    __u64 usable = 0;
    FOR_EACH_WORD(index) {
        const __u64 word = asked_word(mask, user_bytes, index);
        protected_asked |= word & protected_cpus[index];
        usable |= word & online_cpus[index] & ~protected_cpus[index];
        usable |= grant ? word & grant->cpus[index] : 0;
        usable |= is_expected ? word & kept_cpus[index] : 0;
    }
    return protected_asked && !usable;
}

struct hashing {
    char name[CS_CGROUP_NAME_BYTES];
    __u64 hash;
};

static long hash_character(__u32 index, struct hashing* state) {
    const char character = state->name[index % CS_CGROUP_NAME_BYTES];
    if (!character) {
        return 1;
    }
    state->hash = cs_hash_step(state->hash, character);
    return 0;
}

__noinline int is_expected_name(__u64 name, __u32 caller_uid) {
    struct hashing state = {};
    bpf_probe_read_kernel_str(state.name, sizeof(state.name), (const void*)name);
    bpf_loop(CS_CGROUP_NAME_BYTES, hash_character, &state, 0);
    const __u32* user = bpf_map_lookup_elem(&expected, &state.hash);
    return user && (caller_uid == 0 || caller_uid == *user);
}

// A service pins itself, and libvirt a vCPU, before the helper can know that they have started. A
// name is enough to let that through: the helper then admits the task, or moves it off.
static __always_inline bool is_expected(struct task_struct* task) {
    const __u32 caller_uid = bpf_get_current_uid_gid();
    struct cgroup* cgroup = task->cgroups->dfl_cgrp;
    FOR_EACH_ANCESTOR(cgroup) {
        if (is_expected_name((__u64)BPF_CORE_READ(cgroup, kn, name), caller_uid)) {
            return true;
        }
    }
    return false;
}

static __always_inline void announce(struct cs_move* move) {
    if (bpf_ringbuf_output(&moves, move, sizeof(*move), 0)) {
        __sync_fetch_and_add(&lost_moves, 1);
    }
}

SEC("fentry/sched_setaffinity")
int BPF_PROG(on_request, int pid, const struct cpumask* mask) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct redirection* redirection = bpf_map_lookup_elem(&redirections, &key);
    __u64 protected_asked = 0;
    __u64 online_left_out = 0;
    FOR_EACH_WORD(index) {
        const __u64 word = word_of(mask, index);
        protected_asked |=
            (redirection ? word | redirection->asked[index] : word) & protected_cpus[index];
        online_left_out |= ~word & online_cpus[index];
    }
    struct task_struct* caller = bpf_get_current_task_btf();
    if (!protected_asked || visible_pid(caller) == helper_pid) {
        bpf_map_delete_elem(&calls, &key); // An earlier call may have ended unseen.
        return 0;
    }
    // The call may move the caller, so its CPU is noted now.
    struct call call = {.asked_mask = (__u64)mask,
                        .protected_asked = protected_asked,
                        .on_cpu = bpf_get_smp_processor_id(),
                        .listed = true};
    if (!online_left_out && !redirection) {
        __sync_fetch_and_add(&requests_for_all_cpus, 1);
        call.listed = false;
    }
    if (bpf_map_update_elem(&calls, &key, &call, BPF_ANY)) {
        __sync_fetch_and_add(&lost_events, 1);
        __sync_fetch_and_add(&lost_moves, 1);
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
        call->target_workload_id = workload_of(&grants, target);
        call->target_mask = (__u64)&target->cpus_mask;
        call->target_is_expected = is_expected(target);
    }
    return 0;
}

// The hook has no mask, and also serves policy changes and cgroup moves. `calls` has the kernel's
// copy of the mask, unless on_request was skipped. Then the caller's own copy has to do.
static __always_inline int guard(struct task_struct* target) {
    struct task_struct* caller = bpf_get_current_task_btf();
    struct request request = request_in_registers(caller);
    if (!request.user_bytes || visible_pid(caller) == helper_pid) {
        return 0;
    }
    const __u32 key = caller->pid;
    struct call* call = bpf_map_lookup_elem(&calls, &key);
    if (call && call->asked_mask) {
        request = (struct request){.mask = call->asked_mask};
        call->asked_mask = 0; // If on_result is skipped, the entry outlives the mask.
    }
    if (!is_forbidden(request.mask, request.user_bytes, 0, false) ||
        !is_forbidden(request.mask, request.user_bytes, workload_of(&grants, target),
                      is_expected(target))) {
        return 0;
    }
    if (!call) { // Nothing will list it.
        __sync_fetch_and_add(&lost_events, 1);
    }
    return -EINVAL;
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

// io_uring and cpusets set masks without the system call.
SEC("fexit/set_cpus_allowed_ptr")
int BPF_PROG(on_bypass, struct task_struct* task) {
    const __u64 mask = address_of(&task->cpus_mask);
    if (!(task->flags & PF_KTHREAD) && reaches_beyond(mask, workload_of(&grants, task))) {
        announce(&(struct cs_move){.tid = visible_tid(task), .kind = CS_MOVE_GIVEN});
    }
    return 0;
}

// "flatpak run" and "systemd-run --scope" give their program a new cgroup.
SEC("fentry/cgroup_attach_task")
int BPF_PROG(on_leaving, struct cgroup* destination, struct task_struct* task) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct cs_move move = {
        .workload_id = workload_of(&grants, task), .tid = visible_tid(task), .kind = CS_MOVE_LEFT};
    if (move.workload_id && visible_pid(bpf_get_current_task_btf()) != helper_pid) {
        bpf_map_update_elem(&leaving, &key, &move, BPF_ANY);
    }
    return 0;
}

SEC("fexit/cgroup_attach_task")
int BPF_PROG(on_left) {
    const __u32 key = bpf_get_current_pid_tgid();
    struct cs_move* move = bpf_map_lookup_elem(&leaving, &key);
    if (move) {
        announce(move);
        bpf_map_delete_elem(&leaving, &key);
    }
    return 0;
}

static __always_inline void report(const struct call* call, const void* mask, long result) {
    struct task_struct* caller = bpf_get_current_task_btf();
    const __u32 tid = caller->pid;
    const struct redirection* redirection = bpf_map_lookup_elem(&redirections, &tid);
    const struct cs_series series = {.exec_id = caller->self_exec_id,
                                     .protected_asked = call->protected_asked,
                                     .target_workload_id = call->target_workload_id,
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
        if (result == 0 && reaches_beyond(call->target_mask, call->target_workload_id)) {
            announce(&(struct cs_move){.tid = call->target.tid, .kind = CS_MOVE_ASKED});
        }
        if (call->listed && !(call->target_is_expected && result == 0)) {
            report(call, mask, result);
        }
        bpf_map_delete_elem(&calls, &key);
    }
    if (result == 0 && visible_pid(bpf_get_current_task_btf()) != helper_pid) {
        has_seen_request = 1;
    }
    return 0;
}
