// SPDX-License-Identifier: GPL-2.0-or-later
// The processes that belong to workloads. The helper enters those that run already, and the
// programs enter their children.
//
// It is read at each switch, so it is no hash map: a PID picks a set, within one cache line.
#pragma once

#include <linux/types.h>

// The low byte of an entry has a bit for each picked workload. Then comes a bit for each follower,
// which is a subscription to cycles. Then come CS_MEMBER_ENDED and the PID.
enum {
    CS_MEMBER_SETS = 2048,
    CS_MEMBER_WAYS = 4,
    CS_FIRST_FOLLOWER = 8,
    CS_MAX_FOLLOWERS = 32,
    CS_MEMBER_PID_SHIFT = CS_FIRST_FOLLOWER + CS_MAX_FOLLOWERS + 1,
};

// The entry still counts while its process dies, and another may take its place.
#define CS_MEMBER_ENDED (1ULL << (CS_MEMBER_PID_SHIFT - 1))
#define CS_MEMBERSHIPS (CS_MEMBER_ENDED - 1)

struct cs_members {
    __u64 sets[CS_MEMBER_SETS][CS_MEMBER_WAYS];
    __u64 overflows; // Processes that found their set full.
};
