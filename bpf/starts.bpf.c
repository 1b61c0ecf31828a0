// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the helper when a user who has a rule starts a program or names a thread, and when a
// unit may have started. It costs nothing per system call. Which rule fits is for the helper to
// find out.
#include "bpf/starts_abi.h"
#include "bpf/task_identity.h"

char LICENSE[] SEC("license") = "GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_RULE_USERS);
    __type(key, __u32);
    __type(value, __u8);
} users SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 14);
} starts SEC(".maps");

static __always_inline bool is_wanted(__u32 uid, __u8 occasion) {
    const __u8* wanted = bpf_map_lookup_elem(&users, &uid);
    return wanted && (*wanted & occasion);
}

static __always_inline int announce(struct task_struct* task, __u8 occasion) {
    if ((is_wanted(task->real_cred->uid.val, occasion) || is_wanted(CS_ANY_USER, occasion)) &&
        !(task->flags & PF_KTHREAD)) {
        struct cs_start start = {.pid = visible_pid(task)};
        bpf_ringbuf_output(&starts, &start, sizeof(start), BPF_RB_NO_WAKEUP);
    }
    return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_new_cgroup) {
    if (is_wanted(CS_ANY_USER, CS_ON_NEW_CGROUP)) {
        struct cs_start start = {};
        bpf_ringbuf_output(&starts, &start, sizeof(start), BPF_RB_NO_WAKEUP);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task) {
    return announce(task, CS_ON_EXEC);
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct* task) {
    return announce(task, CS_ON_RENAME);
}
