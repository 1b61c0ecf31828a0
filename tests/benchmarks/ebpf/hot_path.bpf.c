// SPDX-License-Identifier: GPL-2.0-or-later
// The monitor's own code in a loop, for eBPF or for the CPU itself. It is attached to nothing.
//
// Plain memory stands in for the kernel's clock and tables, which cost both alike. What differs is
// then the code alone.
#ifndef __bpf__
#define preserve_access_index annotate("native")
#define __builtin_preserve_access_index(place) (place)
#define __builtin_preserve_field_info(field, kind) 0
#define __builtin_preserve_enum_value(value, kind) 0
#define __builtin_preserve_type_info(type, kind) 0
#endif

#include "bpf/kernel_types.h"

#ifndef __bpf__ // The verifier knows the options, so the compiler may know them too.
#define volatile
#include "bpf/task_identity.h"
#undef volatile
#endif

#ifdef WITHOUT_CALLS // A kernel may send each return through a thunk, which native code here is
                     // spared.
#undef __noinline
#define __noinline __always_inline
#endif

static __always_inline void* look_up(const void* map, const void* key);

__u64 ticks;
__u32 own_cpu;

#define bpf_ktime_get_ns() WRITE_ONCE(ticks, READ_ONCE(ticks) + 1)
#define bpf_get_smp_processor_id() READ_ONCE(own_cpu)
#define bpf_map_lookup_elem(map, key) look_up(map, key)

#include "bpf/monitor.bpf.c" // NOLINT(bugprone-suspicious-include)

#define TURNS 1000000

struct cs_cpu_memory the_cpu;
struct cs_members the_members;

static __always_inline void* look_up(const void* map, const void* key) {
    void* value = map == &cpus ? (void*)&the_cpu : NULL;
    value = map == &members ? &the_members : value;
    barrier_var(value);
    return *(const __u32*)key == 0 ? value : NULL;
}

static __noinline void wake(struct task_struct* task) {
    enqueue(bpf_get_smp_processor_id(), task);
}

static __noinline void switch_to(struct task_struct* task) {
    ____on_switch(NULL, false, task, task);
}

static __noinline void enter_irq(void) {
    enter_hard(CS_VECTORS + READ_ONCE(own_cpu));
}

static __noinline void leave_irq(void) {
    leave_hard(1);
}

static __noinline void enter_soft(void) {
    ____on_softirq_entry(NULL, READ_ONCE(own_cpu));
}

static __noinline void leave_soft(void) {
    ____on_softirq_exit(NULL);
}

static __noinline long take_turn(__u32 turn, struct task_struct** task) {
    enter_irq();
    leave_irq();
    enter_soft();
    wake(*task);
    leave_soft();
    switch_to(*task);
    return 0;
}

// A device interrupts, its soft IRQ wakes the workload, and the CPU switches to that.
SEC("raw_tp")
int take_turns(void* context) {
#ifdef __bpf__
    struct task_struct* task = bpf_get_current_task_btf();
#else
    static struct cred owner;
    static struct task_struct made_up = {.pid = 1, .tgid = 1, .real_cred = &owner};
    struct task_struct* task = &made_up;
    barrier_var(task);
#endif
    the_cpu.state.settings =
        (struct cs_cpu_settings){.watched = 1, .workloads = 2, .generation = 1};
    enter_member(task->tgid, 2);
#ifdef __bpf__
    bpf_loop(TURNS, take_turn, (void*)&task, 0);
#else
    for (__u32 turn = 0; turn < TURNS; turn++) {
        take_turn(turn, &task);
    }
#endif
    return 0;
}
