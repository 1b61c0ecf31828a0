// SPDX-License-Identifier: GPL-2.0-or-later
// The maps that shield.bpf.c and redirect.bpf.c share.
#pragma once

#include "bpf/shield_abi.h"
#include "bpf/task_identity.h"

const volatile __u32 mask_words = 1;
const volatile __u32 helper_pid;

// The IDs of Core Shield's partitions.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_PARTITIONS);
    __type(key, __u64);
    __type(value, __u8);
} partitions SEC(".maps");

// A call in progress whose mask has been rewritten.
struct redirection {
    __u64 buffer; // In the caller's memory.
    __u64 words;
    __u64 asked[CS_MASK_WORDS];
    __u64 written[CS_MASK_WORDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 64);
    __type(key, __u32);
    __type(value, struct redirection);
} redirections SEC(".maps");

// Its own cpuset keeps such a task within its partition, even a broken one.
static __always_inline bool is_admitted(struct task_struct* task) {
    const __u64 id = parent_cgroup_id(task);
    return bpf_map_lookup_elem(&partitions, &id) != NULL;
}

#define FOR_EACH_WORD(index)                                                                       \
    for (__u32 index = 0; (index) < mask_words && (index) < CS_MASK_WORDS; (index)++)
