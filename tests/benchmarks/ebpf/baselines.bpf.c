// SPDX-License-Identifier: GPL-2.0-or-later
// What the monitor is measured against. None of them changes anything in the kernel.
#include "bpf/kernel_types.h"

char LICENSE[] SEC("license") = "GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} counts SEC(".maps");

// empty_X is what the hook itself costs. clock_X is the least that a program costs that times it.
#define BASELINES(hook)                                                                            \
    SEC("?tp_btf/" #hook) int empty_##hook(void* context) {                                        \
        return 0;                                                                                  \
    }                                                                                              \
    SEC("?tp_btf/" #hook) int clock_##hook(void* context) {                                        \
        return bpf_ktime_get_ns() == 0;                                                            \
    }

BASELINES(sched_switch)
BASELINES(sched_wakeup)
BASELINES(irq_handler_entry)
BASELINES(irq_handler_exit)
BASELINES(softirq_entry)
BASELINES(softirq_exit)
BASELINES(sched_waking)
BASELINES(local_timer_entry)
BASELINES(local_timer_exit)
BASELINES(hrtimer_expire_entry)
BASELINES(hrtimer_expire_exit)

// A design that looks for sched_setaffinity among all system calls pays at least this for each.
SEC("?tp_btf/sys_enter")
int count_sys_enter(void* context) {
    const __u32 only = 0;
    __u64* count = bpf_map_lookup_elem(&counts, &only);
    if (count) {
        ++*count;
    }
    return 0;
}
