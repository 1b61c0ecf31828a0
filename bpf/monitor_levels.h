// SPDX-License-Identifier: GPL-2.0-or-later
// Per-CPU state and the level clocks that monitor_abi.h describes.
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/monitor_abi.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); // The helper sets the number of possible CPUs.
    __type(key, __u32);
    __type(value, struct cs_cpu_memory);
} cpus SEC(".maps");

// What is rare goes to the end of a program, and the usual path takes few lines of a cold cache.
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum level { LEVEL_TASK, LEVEL_SOFT, LEVEL_HARD };

struct instant {
    __u64 monotonic;
    __u64 level;
};

// The verifier drops what depends on this from other kernels.
static __always_inline bool is_preempt_rt(void) {
    return bpf_core_field_exists(((struct task_struct*)0)->softirq_disable_cnt);
}

static __always_inline struct cs_cpu* watched_cpu(__u32 number) {
    struct cs_cpu* cpu = bpf_map_lookup_elem(&cpus, &number);
    return cpu && cpu->settings.watched ? cpu : NULL;
}

static __always_inline struct cs_cpu* this_watched_cpu(void) {
    return watched_cpu(bpf_get_smp_processor_id());
}

static __always_inline __u64 time_above(const struct cs_cpu* cpu, enum level level) {
    return READ_ONCE(cpu->nmi.total.ns) + (level < LEVEL_HARD ? READ_ONCE(cpu->hard.total.ns) : 0) +
           (level < LEVEL_SOFT ? READ_ONCE(cpu->soft.total.ns) : 0);
}

// Reads again if a higher level ran between reading its total and reading the time.
static __always_inline struct instant read_clock(const struct cs_cpu* cpu, enum level level) {
    __u64 above = time_above(cpu, level);
    __u64 now = bpf_ktime_get_ns();
    if (RARELY(time_above(cpu, level) != above)) {
        above = time_above(cpu, level);
        now = bpf_ktime_get_ns();
    }
    return (struct instant){now, now - above};
}

// 0 if `to` is the earlier. A comparison would become a flag and two branches.
static __always_inline __u64 elapsed(__u64 from, __u64 to) {
    __s64 sign = (__s64)(to - from) >> 63;
    barrier_var(sign);
    return (to - from) & ~sign;
}

// The helper sees the sum after all that was written before, and before all that follows.
static __always_inline void add_in_order(__u32* place, __u32 step) {
#ifdef __TARGET_ARCH_x86
    barrier(); // x86 keeps stores in order.
    WRITE_ONCE(*place, *place + step);
    barrier();
#else
    const __u32 before = __sync_fetch_and_add(place, step); // Only the fetching form is ordered.
    asm volatile("" : : "r"(before) : "memory");
#endif
}

// Brackets an update for the helper's lock-free reads.
static __always_inline void step_sequence(__u32* sequence) {
    add_in_order(sequence, 1);
}
