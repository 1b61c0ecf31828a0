// SPDX-License-Identifier: GPL-2.0-or-later
// What starts.bpf.c shares with the helper.
#pragma once

#include <linux/types.h>

enum { CS_MAX_RULE_USERS = 256 };

enum { CS_ON_EXEC = 1, CS_ON_RENAME = 2 };

struct cs_start {
    __u32 pid;
};
