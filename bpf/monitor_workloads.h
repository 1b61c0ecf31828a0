// SPDX-License-Identifier: GPL-2.0-or-later
// Stolen time: interrupts inside a workload's task, and all else that runs while one of them waits.
//
// The functions that loop are global, so the verifier checks each once and not once per caller.
// They call no others on the usual paths: where returns go through a thunk, a call is dear.
#pragma once

#include "bpf/members.h"
#include "bpf/trace_ring.h"

// The number of the workload, by the ID of each admission's cgroup.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_ADMITTED);
    __type(key, __u64);
    __type(value, __u8);
} admitted SEC(".maps");

static __always_inline __u32 admission_of(struct task_struct* task) {
    struct cgroup* cgroup = cgroup_of(task);
    FOR_EACH_ANCESTOR(cgroup) {
        const __u64 id = cgroup->kn->id;
        const __u8* index = bpf_map_lookup_elem(&admitted, &id);
        if (index) {
            return 1U << (*index % CS_MAX_WORKLOADS);
        }
    }
    return 0;
}

// One bit for each of the CPU's workloads that the task belongs to.
static __always_inline __u32 workloads_of(const struct cs_cpu* cpu, struct task_struct* task) {
    const __u32 in_use = cpu->settings.workloads;
    __u32 found = 0;
    if (in_use & CS_PICKED_WORKLOADS) {
        found = memberships_of(visible_pid(task)) & CS_PICKED_WORKLOADS;
    }
    if (in_use & ~CS_PICKED_WORKLOADS) {
        found |= admission_of(task);
    }
    return found & in_use;
}

_Static_assert(CS_MAX_WAITERS == 4, "is_waiting reads two pairs");

static __always_inline bool is_waiting(const struct cs_workload* workload) {
    // Neither the compiler nor the JIT would join the four loads.
    typedef __u64 __attribute__((may_alias)) pair;
    const pair* pairs = (const pair*)workload->waiters;
    return pairs[0] | pairs[1];
}

static __always_inline struct cs_workload* workload_at(__u32 cpu_number, __u32 index) {
    struct cs_cpu* cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
    return cpu ? &cpu->workloads[index % CS_MAX_WORKLOADS] : NULL;
}

// Safe without the CPU's run queue lock: a race can drop a waiter, but never leaves a stale one.
static __always_inline void add_waiter(struct cs_workload* workload, __u32 kernel_tid, __u64 now) {
    if (!is_waiting(workload)) {
        WRITE_ONCE(workload->waiting_since, now);
    }
    for (__u32 cell = 0; cell < CS_MAX_WAITERS; cell++) {
        if (!workload->waiters[cell] || workload->waiters[cell] == kernel_tid) {
            WRITE_ONCE(workload->waiters[cell], kernel_tid);
            break;
        }
    }
}

static __always_inline void remove_waiter(struct cs_workload* workload, __u32 kernel_tid) {
    for (__u32 cell = 0; cell < CS_MAX_WAITERS; cell++) {
        if (workload->waiters[cell] == kernel_tid) {
            workload->waiters[cell] = 0;
        }
    }
}

__noinline int wake_in_workload(__u32 cpu_number, __u32 index, __u32 kernel_tid, __u64 now) {
    struct cs_workload* workload = workload_at(cpu_number, index);
    if (workload) {
        add_waiter(workload, kernel_tid, now);
    }
    return 0;
}

static __always_inline void charge_wait(struct cs_workload* workload, __u64 now) {
    if (is_waiting(workload)) {
        workload->stolen_ns += elapsed(workload->waiting_since, now);
        workload->waiting_since = now;
    }
}

struct handover {
    __u64 now;
    __u64 run_ns;
    __u64 interrupted_ns;
    __u32 prev_kernel_tid;
    __u32 prev_workloads;
    __u32 prev_runnable;
    __u32 next_kernel_tid;
};

static __always_inline void account_switch(struct cs_workload* workload, __u32 bit,
                                           const struct handover* handover) {
    if (handover->prev_workloads & bit) {
        // Members that waited for this one lost nothing.
        workload->run_ns += handover->run_ns;
        workload->stolen_ns += handover->interrupted_ns;
        workload->waiting_since = handover->now;
        if (handover->prev_runnable) {
            add_waiter(workload, handover->prev_kernel_tid, handover->now);
        } else {
            remove_waiter(workload, handover->prev_kernel_tid);
        }
    } else {
        charge_wait(workload, handover->now);
    }
    if (handover->next_kernel_tid) {
        remove_waiter(workload, handover->next_kernel_tid);
    } else { // Idle: a member still listed is throttled or gone, and could not run.
        __builtin_memset(workload->waiters, 0, sizeof(workload->waiters));
    }
}

__noinline int switch_workload(__u32 cpu_number, __u32 index, const struct handover* handover) {
    struct cs_workload* workload = workload_at(cpu_number, index);
    if (workload && handover) {
        account_switch(workload, 1U << index, handover);
    }
    return 0;
}

// Most CPUs have one workload, which is number 0 or 1. That one is spared the loop and the call.
static __always_inline struct cs_workload* usual_workload(struct cs_cpu* cpu, __u32 bits) {
    return bits - 1 < 2 ? &cpu->workloads[(bits >> 1) & 1] : NULL;
}

__noinline int trace_waiting(__u32 cpu_number, __u32 workloads, __u32 waiting, __u64 now) {
    struct cs_cpu* cpu = traced_cpu(cpu_number);
    if (cpu) {
        struct cs_event event = {
            .monotonic_ns = now, .detail = waiting, .id = workloads, .kind = CS_EVENT_WAITING};
        submit(cpu, cpu_number, &event, 0);
    }
    return 0;
}

// A task leaves for another CPU. If it is listed here it is queued here, and then the caller holds
// this CPU's run queue lock.
__noinline int withdraw_waiter(__u32 cpu_number, __u32 index, __u32 kernel_tid) {
    struct cs_cpu* cpu = watched_cpu(cpu_number);
    if (!cpu) {
        return 0;
    }
    struct cs_workload* workload = &cpu->workloads[index % CS_MAX_WORKLOADS];
    for (__u32 cell = 0; cell < CS_MAX_WAITERS; cell++) {
        if (workload->waiters[cell] == kernel_tid) {
            step_sequence(&cpu->task.sequence);
            const __u64 now = bpf_ktime_get_ns();
            if (!(cpu->task.workloads & (1U << index))) {
                charge_wait(workload, now);
            }
            remove_waiter(workload, kernel_tid);
            step_sequence(&cpu->task.sequence);
            trace_waiting(cpu_number, 1U << index, is_waiting(workload) << index, now);
            break;
        }
    }
    return 0;
}

// It ends at the last bit that is set, which is mostly the first or the second.
#define FOR_EACH_WORKLOAD(index, bits)                                                             \
    for (__u32 index = 0; (index) < CS_MAX_WORKLOADS && (bits) >> (index); (index)++)              \
        if ((bits) & (1U << (index)))

// One bit for each workload that has a member runnable on the CPU.
__noinline int waiting_workloads(__u32 cpu_number) {
    const struct cs_cpu* cpu = watched_cpu(cpu_number);
    int bits = 0;
    const __u32 in_use = cpu ? cpu->settings.workloads : 0;
    for (__u32 index = 0; cpu && index < CS_MAX_WORKLOADS && in_use >> index; index++) {
        bits |= is_waiting(&cpu->workloads[index]) << index;
    }
    return bits;
}

static __always_inline int enqueue(__u32 cpu_number, struct task_struct* task) {
    struct cs_cpu* cpu = watched_cpu(cpu_number);
    const __u32 workloads = cpu ? workloads_of(cpu, task) : 0;
    if (workloads) {
        const __u64 now = bpf_ktime_get_ns();
        struct cs_workload* usual = usual_workload(cpu, workloads);
        if (usual) {
            add_waiter(usual, task->pid, now);
        } else {
            FOR_EACH_WORKLOAD(index, workloads) {
                wake_in_workload(cpu_number, index, task->pid, now);
            }
        }
        if (RARELY(cpu->settings.traced)) {
            trace_waiting(cpu_number, workloads, workloads, now);
        }
    }
    return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct* task) {
    return enqueue(task->thread_info.cpu, task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_wakeup, struct task_struct* task) {
    return enqueue(task->thread_info.cpu, task);
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct* task, int destination) {
    const __u32 origin = task->thread_info.cpu;
    const struct cs_cpu* cpu = watched_cpu(origin);
    const __u32 workloads = cpu ? cpu->settings.workloads : 0;
    if (workloads) {
        FOR_EACH_WORKLOAD(index, workloads) {
            withdraw_waiter(origin, index, task->pid);
        }
    }
    // If it is moved in its sleep, its wake-up will list it.
    return task->__state == TASK_RUNNING ? enqueue(destination, task) : 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
    if (child->pid == child->tgid) {
        enter_member(visible_pid(child), memberships_of(visible_pid(parent)));
    }
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) {
    if (!task->signal->live.counter) {
        end_member(visible_pid(task));
    }
    return 0;
}
