// SPDX-License-Identifier: GPL-2.0-or-later
// What shield.bpf.c shares with the helper.
#pragma once

#include "bpf/origin_abi.h"

enum {
    CS_MASK_WORDS = 128, // 8192 CPUs, the kernel's largest configuration.
    CS_MAX_EXPECTED = 256,
    CS_CGROUP_NAME_BYTES = 256,
};

// The CPUs that a workload was admitted to.
struct cs_grant {
    __u64 cpus[CS_MASK_WORDS];
};

// Adds a character of a cgroup's name to its hash. Digits do not count, since libvirt numbers a VM
// anew at each start.
static inline __u64 cs_hash_step(__u64 hash, char character) {
    return character >= '0' && character <= '9' ? hash : (hash * 131) + (__u8)character;
}

enum cs_move_kind {
    CS_MOVE_ASKED, // A call of sched_setaffinity has given it a mask that it may not keep.
    CS_MOVE_GIVEN, // The kernel has, by another way.
    CS_MOVE_LEFT,  // It has left a workload's cgroup.
};

// Something about a task that the helper must act on at once.
struct cs_move {
    __u64 workload_id; // Of the cgroup that it left.
    __u32 tid;
    __u32 kind;
};

struct cs_party {
    __u32 pid; // 0 if unknown, or outside the helper's PID namespace.
    __u32 tid;
    char name[16];
};

// What the calls of a series have in common.
struct cs_series {
    __u64 exec_id;
    __u64 protected_asked; // The mask's words, folded into one.
    __u64 target_workload_id;
    __u32 kernel_pid;
    __u32 on_cpu;
    __s32 result;
    __u32 redirected;
};

// One call of sched_setaffinity. In the ring it is followed by the mask asked and the mask that the
// target has afterwards, each `mask_words` long.
struct cs_attempt {
    __u64 monotonic_ns;
    struct cs_series series;
    struct cs_party caller;
    struct cs_party target;
    __u32 uid;
    struct cs_origin origin;
};
