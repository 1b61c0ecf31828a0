// SPDX-License-Identifier: GPL-2.0-or-later
// Soft IRQs. On PREEMPT_RT they run inside a task, which can be switched out in the middle of one.
#pragma once

#include "bpf/trace_ring.h"

// From Linux 6.10.
extern void bpf_preempt_disable(void) __weak __ksym;
extern void bpf_preempt_enable(void) __weak __ksym;
const volatile __u32 can_disable_preemption = 0;

static __always_inline void enter_softirq(struct cs_cpu* cpu, __u32 kind, __u64 count) {
    step_sequence(&cpu->soft.sequence);
    const struct instant now = read_clock(cpu, LEVEL_SOFT);
    cpu->soft.start = now.level;
    cpu->soft.running = kind + 1;
    cpu->soft.total.count += count;
    cpu->softirqs[kind % CS_SOFTIRQ_KINDS].count += count;
    step_sequence(&cpu->soft.sequence);
    trace(cpu, CS_EVENT_SOFT_ENTER, now.monotonic, kind, count == 0);
}

static __always_inline void leave_softirq(struct cs_cpu* cpu) {
    if (!cpu->soft.running) {
        return;
    }
    step_sequence(&cpu->soft.sequence);
    const struct instant now = read_clock(cpu, LEVEL_SOFT);
    const __u64 ns = elapsed(cpu->soft.start, now.level);
    cpu->softirqs[(cpu->soft.running - 1) % CS_SOFTIRQ_KINDS].ns += ns;
    cpu->soft.total.ns += ns;
    cpu->soft.running = 0;
    step_sequence(&cpu->soft.sequence);
    trace(cpu, CS_EVENT_SOFT_LEAVE, now.monotonic, 0, 0);
}

static __always_inline bool is_inside_softirq(struct task_struct* task) {
    return is_preempt_rt() && (task->softirq_disable_cnt & SOFTIRQ_OFFSET);
}

// Before a switch. It also ends one whose exit was missed.
static __always_inline void suspend_softirq(struct cs_cpu* cpu, struct task_struct* prev) {
    if (RARELY(cpu->soft.running)) {
        if (is_inside_softirq(prev)) {
            cpu->preempted_softirqs[(cpu->soft.running - 1) % CS_SOFTIRQ_KINDS] = prev->pid;
        }
        leave_softirq(cpu);
    }
}

// After a switch to a task that is inside one. Such a task cannot have changed its CPU.
__noinline int resume_softirq(__u32 kernel_tid) {
    struct cs_cpu* cpu = this_watched_cpu();
    for (__u32 kind = 0; cpu && kind < CS_SOFTIRQ_KINDS; kind++) {
        if (cpu->preempted_softirqs[kind] == kernel_tid) {
            cpu->preempted_softirqs[kind] = 0;
            enter_softirq(cpu, kind, 0);
            break;
        }
    }
    return 0;
}

// From Linux 7.0, PREEMPT_RT can also switch tasks inside these two programs. The level would then
// have two writers.
#define WITHOUT_PREEMPTION(update)                                                                 \
    if (is_preempt_rt() && can_disable_preemption) {                                               \
        bpf_preempt_disable();                                                                     \
        update;                                                                                    \
        bpf_preempt_enable();                                                                      \
    } else {                                                                                       \
        update;                                                                                    \
    }

SEC("tp_btf/softirq_entry")
int BPF_PROG(on_softirq_entry, unsigned int kind) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (cpu) {
        WITHOUT_PREEMPTION(enter_softirq(cpu, kind, 1))
    }
    return 0;
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(on_softirq_exit) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (cpu) {
        WITHOUT_PREEMPTION(leave_softirq(cpu))
    }
    return 0;
}
