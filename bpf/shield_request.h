// SPDX-License-Identifier: GPL-2.0-or-later
// Reading the mask of an affinity request, from the kernel's copy or from the caller's.
#pragma once

#include "bpf/task_identity.h"

#define SETAFFINITY_32_BIT 241 // On i386 and on Arm.
#define SETAFFINITY_X86_64 203
#define SETAFFINITY_ARM64 122
#define X32_SYSTEM_CALL 0x40000000U

struct request {
    __u64 mask;       // Its address.
    __u32 user_bytes; // Its length in the caller's memory; 0 if it is in the kernel's.
};

static __always_inline __u64 word_of(const void* mask, __u32 index) {
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof(word), (const __u64*)mask + index);
    return word;
}

__noinline __u64 asked_word(__u64 mask, __u32 user_bytes, __u32 index) {
    if (!user_bytes) {
        return word_of((const void*)mask, index);
    }
    __u64 word = 0;
    const __u64 start = (__u64)index * sizeof(word);
    __u64 bytes = user_bytes > start ? user_bytes - start : 0;
    barrier_var(bytes);
    bpf_probe_read_user(&word, bytes < sizeof(word) ? bytes : sizeof(word),
                        (const void*)(mask + start));
    return word;
}

// It has no length, unless the task is inside sched_setaffinity().
static __always_inline struct request request_in_registers(struct task_struct* task) {
    const struct pt_regs___saved* saved = (const void*)bpf_task_pt_regs(task);
    const bool is_short = is_32_bit(task);
#ifdef __TARGET_ARCH_x86
    const __u32 number = saved->orig_ax & ~X32_SYSTEM_CALL; // The kernel ignores the upper half.
    const bool asks = number == (is_short ? SETAFFINITY_32_BIT : SETAFFINITY_X86_64);
    const __u32 bytes = is_short ? BPF_CORE_READ(saved, cx) : BPF_CORE_READ(saved, si);
    const __u64 mask = saved->dx;
#else
    const bool asks =
        BPF_CORE_READ(saved, syscallno) == (is_short ? SETAFFINITY_32_BIT : SETAFFINITY_ARM64);
    const __u32 bytes = BPF_CORE_READ(saved, regs[1]);
    const __u64 mask = BPF_CORE_READ(saved, regs[2]);
#endif
    if (!asks) {
        return (struct request){};
    }
    return (struct request){is_short ? (__u32)mask : mask, bytes};
}
