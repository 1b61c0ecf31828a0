// SPDX-License-Identifier: GPL-2.0-or-later
// What starts.bpf.c shares with the helper.
#pragma once

#include <linux/types.h>

enum { CS_MAX_RULE_USERS = 257 };

static const __u32 CS_ANY_USER = 0xffffffff;

enum { CS_ON_EXEC = 1, CS_ON_RENAME = 2, CS_ON_NEW_CGROUP = 4 };

struct cs_start {
    __u32 pid; // 0 for a new cgroup.
};
