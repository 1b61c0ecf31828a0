// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/origin_abi.h"

#define MAX_PATH_STEPS 24

// Walked here because a program such as taskset is gone before the helper could ask /proc.
static __always_inline void describe_origin(struct cs_origin* origin, struct task_struct* task) {
    bpf_probe_read_kernel_str(origin->unit, sizeof(origin->unit),
                              task->cgroups->dfl_cgrp->kn->name);
    const struct file* file = task->mm->exe_file;
    const struct dentry* dentry = BPF_CORE_READ(file, f_path.dentry);
    const struct mount* mount =
        (const void*)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    origin->path_bytes = 0;
    origin->path_complete = 0;
    for (int step = 0; step < MAX_PATH_STEPS; step++) {
        if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount* parent = BPF_CORE_READ(mount, mnt_parent);
            if (parent == mount) {
                origin->path_complete = 1;
                return;
            }
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = parent;
            continue;
        }
        const __u64 used = READ_ONCE(origin->path_bytes);
        if (used >= CS_PATH_BYTES) {
            return;
        }
        const long length = bpf_probe_read_kernel_str(origin->path + used, CS_PATH_PART_BYTES,
                                                      BPF_CORE_READ(dentry, d_name.name));
        const struct dentry* parent = BPF_CORE_READ(dentry, d_parent);
        if (length <= 0) {
            return;
        }
        origin->path_bytes = used + length;
        if (parent == dentry) { // A file outside any tree, such as a memfd.
            return;
        }
        dentry = parent;
    }
}
