// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <linux/types.h>

enum { CS_MAX_ADMITTED = 1024 }; // Workloads, over all protections.

enum {
    CS_UNIT_BYTES = 96,
    CS_PATH_BYTES = 256,
    CS_PATH_PART_BYTES = 96,
};

// Where a process comes from.
struct cs_origin {
    __u32 path_bytes;
    __u32 path_complete;
    char unit[CS_UNIT_BYTES];
    // The executable's path from leaf to root, each part ending in a zero byte.
    char path[CS_PATH_BYTES + CS_PATH_PART_BYTES];
};
