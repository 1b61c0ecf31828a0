// SPDX-License-Identifier: GPL-2.0-or-later
// What shield.bpf.c shares with the helper.
#pragma once

#include "bpf/origin_abi.h"

enum {
    CS_MASK_WORDS = 128, // 8192 CPUs, the kernel's largest configuration.
    CS_MAX_PARTITIONS = 1024,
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
    __u64 target_partition_id;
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
