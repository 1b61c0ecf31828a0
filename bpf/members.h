// SPDX-License-Identifier: GPL-2.0-or-later
// Reading and writing the table that members_abi.h describes.
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/members_abi.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cs_members);
} members SEC(".maps");

static __always_inline struct cs_members* member_table(void) {
    const __u32 only = 0;
    return bpf_map_lookup_elem(&members, &only);
}

static __always_inline __u64 memberships_of(__u32 pid) {
    const struct cs_members* table = member_table();
    for (__u32 way = 0; table && way < CS_MEMBER_WAYS; way++) {
        const __u64 entry = READ_ONCE(table->sets[pid % CS_MEMBER_SETS][way]);
        if (entry >> CS_MEMBER_PID_SHIFT == pid) {
            return entry & CS_MEMBERSHIPS;
        }
    }
    return 0;
}

// For a new process. An earlier one may have had its PID.
static __always_inline void enter_member(__u32 pid, __u64 memberships) {
    struct cs_members* table = member_table();
    if (!table || !pid) {
        return;
    }
    __u64* set = table->sets[pid % CS_MEMBER_SETS];
    for (__u32 way = 0; way < CS_MEMBER_WAYS; way++) {
        const __u64 entry = READ_ONCE(set[way]);
        if (entry >> CS_MEMBER_PID_SHIFT == pid) {
            __sync_val_compare_and_swap(&set[way], entry, 0);
        }
    }
    if (!memberships) {
        return;
    }
    const __u64 wanted = ((__u64)pid << CS_MEMBER_PID_SHIFT) | memberships;
    for (__u32 way = 0; way < CS_MEMBER_WAYS; way++) {
        const __u64 entry = READ_ONCE(set[way]);
        if ((!entry || (entry & CS_MEMBER_ENDED)) &&
            __sync_val_compare_and_swap(&set[way], entry, wanted) == entry) {
            return;
        }
    }
    __sync_fetch_and_add(&table->overflows, 1);
}

static __always_inline void end_member(__u32 pid) {
    struct cs_members* table = member_table();
    for (__u32 way = 0; table && pid && way < CS_MEMBER_WAYS; way++) {
        __u64* place = &table->sets[pid % CS_MEMBER_SETS][way];
        const __u64 entry = READ_ONCE(*place);
        if (entry >> CS_MEMBER_PID_SHIFT == pid) {
            __sync_val_compare_and_swap(place, entry, entry | CS_MEMBER_ENDED);
        }
    }
}
