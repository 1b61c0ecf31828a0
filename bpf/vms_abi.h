// SPDX-License-Identifier: GPL-2.0-or-later
// What vms.bpf.c shares with the helper.
#pragma once

#include <linux/types.h>

enum {
    CS_MAX_EXIT_COUNTERS = 16384,
    CS_VM_CPU_WORDS = 128,
    CS_CODE_OTHER = 0xffff,
};

enum cs_exit_kind {
    CS_EXIT_VMX,
    CS_EXIT_SVM,
    CS_EXIT_KVM_HYPERCALL,
    CS_EXIT_HYPERV_HYPERCALL,
    CS_EXIT_TO_USER, // To user space.
};

// A counter has one writer: its thread.
struct cs_exit_key {
    __u32 cpu;
    __u32 kernel_tid;
    __u16 kind;
    __u16 code;
};

struct cs_worst {
    __u64 round;
    __u64 ns;
};

struct cs_exit_stats {
    __u64 count;
    __u64 ns;
    // The helper starts a new round, and then reads the last one's slot, which nothing writes.
    struct cs_worst worst[2];
    __u32 pid;
    __u32 tid;
    __u32 uid;
    __u32 vcpu;
    char name[16];
};
