// SPDX-License-Identifier: GPL-2.0-or-later
// The maps that shield.bpf.c and redirect.bpf.c share.
#pragma once

#include "bpf/shield_abi.h"
#include "bpf/task_identity.h"

const volatile __u32 mask_words = 1;
const volatile __u32 helper_pid;

// By the ID of each workload's cgroup.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CS_MAX_ADMITTED);
    __type(key, __u64);
    __type(value, struct cs_grant);
} grants SEC(".maps");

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

#define FOR_EACH_WORD(index)                                                                       \
    for (__u32 index = 0; (index) < mask_words && (index) < CS_MASK_WORDS; (index)++)
