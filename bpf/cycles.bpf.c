// SPDX-License-Identifier: GPL-2.0-or-later
// Tells when the threads of followed workloads sleep, wake and wait, and why. It shares the maps of
// monitor.bpf.c, is attached only for deadlines and budgets, and changes nothing in the kernel.
#include "bpf/cycles_tasks.h"
#include "bpf/members.h"
#include "bpf/trace_ring.h"

char LICENSE[] SEC("license") = "GPL";

#define FAULT_REPORT_NS 100000

// A waker can be on any CPU, so all share one ring.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} events SEC(".maps");

struct cpu_notes {
    // Followed threads that wait for this CPU. If it is too high, that only costs events.
    __u32 waiters;
    __u32 timer_tid;   // The task in which the timer runs. On PREEMPT_RT that can be switched out.
    __u64 last_waiter; // The address of the followed thread that last came to wait here, or left.
    __u64 timer_due_ns;
    __u64 timer_slack_ns;
    __u64 fault_start_ns;
    // Page faults that have not been reported, and when the last ones were.
    __u64 faults_since_ns;
    __u64 faults_until_ns;
    __u64 faults_ns;
    __u64 faults_reported_ns;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); // The helper sets the number of possible CPUs.
    __type(key, __u32);
    __type(value, struct cpu_notes);
} notes SEC(".maps");

// Written by the helper.
__u32 followed; // Whether anything is.
__u32 takes_stacks;

// Read by the helper.
__u64 lost_events;

static __always_inline struct cpu_notes* notes_of(__u32 cpu) {
    return followed ? bpf_map_lookup_elem(&notes, &cpu) : NULL;
}

static __always_inline __u32 followers_even_in_exit(struct task_struct* task) {
    return followed ? memberships_of(visible_pid(task)) >> CS_FIRST_FOLLOWER : 0;
}

static __always_inline __u32 followers_of(struct task_struct* task) {
    return task->flags & PF_EXITING ? 0 : followers_even_in_exit(task);
}

static __always_inline struct cs_cycle_event* begin_event(enum cs_cycle_event_kind kind,
                                                          __u64 now) {
    struct cs_cycle_event* event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
    if (!event) {
        __sync_fetch_and_add(&lost_events, 1);
        return NULL;
    }
    *event = (struct cs_cycle_event){
        .monotonic_ns = now, .cpu = bpf_get_smp_processor_id(), .kind = kind};
    return event;
}

// A wake-up would interrupt this CPU. The helper reads on a timer.
static __always_inline int end_event(struct cs_cycle_event* event) {
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
    return 0;
}

static __always_inline void report_faults(struct cpu_notes* cpu, struct task_struct* task) {
    const __u32 followers = followers_of(task);
    struct cs_cycle_event* event =
        followers ? begin_event(CS_CYCLE_FAULTS, cpu->faults_until_ns) : NULL;
    if (event) {
        event->since_ns = cpu->faults_since_ns;
        event->amount_ns = cpu->faults_ns;
        event->followers[0] = followers;
        describe_actor(&event->actors[0], task);
        end_event(event);
    }
    cpu->faults_reported_ns = cpu->faults_until_ns;
    cpu->faults_ns = 0;
}

static __always_inline void add_fault(struct cpu_notes* cpu, __u64 now) {
    if (!cpu->faults_ns) {
        cpu->faults_since_ns = cpu->fault_start_ns;
    }
    cpu->faults_ns += elapsed(cpu->fault_start_ns, now);
    cpu->faults_until_ns = now;
    cpu->fault_start_ns = 0;
}

// These two are on the software events that count page faults, which every architecture has.
SEC("perf_event")
int on_fault(void* context) {
    struct cpu_notes* cpu = notes_of(bpf_get_smp_processor_id());
    if (cpu && followers_of(bpf_get_current_task_btf())) {
        const __u64 now = bpf_ktime_get_ns();
        if (cpu->faults_ns && now - cpu->faults_until_ns > FAULT_REPORT_NS) {
            report_faults(cpu, bpf_get_current_task_btf());
        }
        cpu->fault_start_ns = now;
    }
    return 0;
}

// Faults come by the ten thousand, so those in quick succession share an event.
SEC("perf_event")
int on_fault_handled(void* context) {
    struct cpu_notes* cpu = notes_of(bpf_get_smp_processor_id());
    if (cpu && cpu->fault_start_ns) {
        add_fault(cpu, bpf_ktime_get_ns());
        if (cpu->faults_until_ns - cpu->faults_reported_ns > FAULT_REPORT_NS) {
            report_faults(cpu, bpf_get_current_task_btf());
        }
    }
    return 0;
}

// A limit can stop a thread while it waits in line, and no event says so.
static __always_inline bool is_stand_in(struct task_struct* next, __u64 waiter) {
    return next->prio >= MAX_RT_PRIO &&
           (is_real_time_held(next) || (waiter && has_spent_its_time(waiter)));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* prev, struct task_struct* next,
             unsigned int prev_state) {
    const __u32 number = bpf_get_smp_processor_id();
    struct cpu_notes* cpu = notes_of(number);
    if (!cpu) {
        return 0;
    }
    const __u32 leaving = followers_of(prev);
    const __u32 coming = followers_of(next);
    if (!(leaving | coming | cpu->waiters) && !traced_cpu(number)) {
        cpu->fault_start_ns = cpu->faults_ns = 0;
        return 0;
    }
    const __u64 now = bpf_ktime_get_ns();
    struct cs_wait wait = {};
    if (leaving) {
        describe_wait(&wait, prev);
        cpu->last_waiter = address_of(prev);
        wait.state = preempted ? TASK_RUNNING : prev_state;
    }
    if (cpu->fault_start_ns && wait.state != TASK_RUNNING && wait.call == CS_NO_SYSTEM_CALL) {
        add_fault(cpu, now);
    }
    cpu->fault_start_ns = 0;
    if (cpu->faults_ns) {
        report_faults(cpu, prev);
    }
    if (takes_stacks && (leaving | cpu->waiters)) {
        note_stack(now);
    }
    const __u32 others = next->pid ? cpu->waiters - (coming && cpu->waiters) : 0;
    cpu->waiters = others + (leaving && wait.state == TASK_RUNNING);

    struct cs_cycle_event* event = begin_event(CS_CYCLE_SWITCH, now);
    if (!event) {
        return 0;
    }
    event->followers[0] = leaving;
    event->followers[1] = coming;
    describe_actor(&event->actors[0], prev);
    describe_actor(&event->actors[1], next);
    if (is_stand_in(next, coming ? 0 : cpu->last_waiter)) {
        event->actors[1].flags |= CS_ACTOR_STAND_IN;
    }
    event->wait = wait;
    return end_event(event);
}

static __always_inline void await_cpu(__u32 number, struct task_struct* task) {
    struct cpu_notes* cpu = notes_of(number);
    if (cpu) {
        __sync_fetch_and_add(&cpu->waiters, 1);
        cpu->last_waiter = address_of(task);
    }
}

static __always_inline int note_waking(struct task_struct* task, __u32 followers, __u64 due_ns,
                                       __u64 slack_ns) {
    struct cs_cycle_event* event = begin_event(CS_CYCLE_WAKING, bpf_ktime_get_ns());
    if (!event) {
        return 0;
    }
    event->since_ns = due_ns;
    event->amount_ns = slack_ns;
    event->followers[0] = followers;
    describe_wait(&event->wait, task);
    describe_actor(&event->actors[0], task);
    describe_actor(&event->actors[1], bpf_get_current_task_btf());
    event->actors[0].cpu = task->thread_info.cpu;
    if (takes_stacks && !due_ns) {
        note_stack(event->monotonic_ns);
    }
    return end_event(event);
}

// Unlike sched_wakeup, this runs where the waker does.
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct* task) {
    const __u32 followers = followers_of(task);
    const struct cpu_notes* cpu = followers ? notes_of(bpf_get_smp_processor_id()) : NULL;
    if (!cpu) {
        return 0;
    }
    await_cpu(task->thread_info.cpu, task);
    const bool by_timer = cpu->timer_tid == (__u32)bpf_get_current_pid_tgid();
    return note_waking(task, followers, by_timer ? cpu->timer_due_ns : 0, cpu->timer_slack_ns);
}

static __always_inline int note_task(enum cs_cycle_event_kind kind, struct task_struct* task,
                                     __u32 cpu) {
    const __u32 followers = followers_even_in_exit(task);
    struct cs_cycle_event* event = followers ? begin_event(kind, bpf_ktime_get_ns()) : NULL;
    if (!event) {
        return 0;
    }
    event->cpu = cpu;
    event->followers[0] = followers;
    describe_actor(&event->actors[0], task);
    event->actors[0].cpu = cpu;
    return end_event(event);
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct* task, int destination) {
    if (!followers_of(task)) {
        return 0;
    }
    await_cpu(destination, task);
    return note_task(CS_CYCLE_MOVE, task, destination);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) {
    return note_task(CS_CYCLE_EXIT, task, bpf_get_smp_processor_id());
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task) {
    return note_task(CS_CYCLE_EXEC, task, bpf_get_smp_processor_id());
}

// For another kind of timer, this is whatever lies behind it.
static __always_inline struct task_struct* sleeper_on(struct hrtimer* timer) {
    return BPF_CORE_READ((struct hrtimer_sleeper*)timer, task);
}

// On CLOCK_MONOTONIC, whichever clock the timer has.
static __always_inline __u64 due_time(struct hrtimer* timer) {
    return timer->_softexpires - timer->base->offset;
}

// A late timer shows that the CPU stood still, unless a program has just set it for the past. It
// has not if the CPU is idle, or if the timer is one of the kernel's own, such as the tick.
static __always_inline void note_stall(__u32 number, struct hrtimer* timer,
                                       struct task_struct* task) {
    const struct cs_cpu* cpu = traced_cpu(number);
    if (!cpu || !cpu->hard.depth || (task->pid && !timer->is_hard)) {
        return;
    }
    const __u64 now = bpf_ktime_get_ns();
    const __u64 expired = timer->node.expires - timer->base->offset;
    const bool is_kernels = timer->is_hard && !is_preempt_rt(); // There, a sleeper's can be hard.
    const __u64 switched = is_kernels ? 0 : cpu->task.start_monotonic;
    const __u64 since = (expired > switched ? expired : switched) + CS_STALL_GRACE_NS;
    if (now <= since || (task->pid && sleeper_on(timer) == task)) {
        return;
    }
    struct cs_cycle_event* event = begin_event(CS_CYCLE_STALL, now);
    if (event) {
        event->since_ns = since;
        end_event(event);
    }
}

SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer* timer) {
    const __u32 number = bpf_get_smp_processor_id();
    struct cpu_notes* cpu = notes_of(number);
    if (!cpu) {
        return 0;
    }
    struct task_struct* task = bpf_get_current_task_btf();
    cpu->timer_tid = task->pid;
    cpu->timer_due_ns = due_time(timer);
    cpu->timer_slack_ns = timer->node.expires - timer->_softexpires;
    if (takes_stacks && (cpu->waiters || followers_of(task))) {
        note_stack(bpf_ktime_get_ns());
    }
    note_stall(number, timer, task);
    return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int on_timer_done(void* context) {
    struct cpu_notes* cpu = notes_of(bpf_get_smp_processor_id());
    if (cpu) {
        cpu->timer_due_ns = 0;
    }
    return 0;
}

// On newer kernels, a thread whose timer is due already does not sleep. A new cycle begins all the
// same.
SEC("?tp_btf/hrtimer_start_expired")
int BPF_PROG(on_timer_past, struct hrtimer* timer) {
    struct task_struct* task = bpf_get_current_task_btf();
    const __u32 followers = followers_of(task);
    return followers && sleeper_on(timer) == task ? note_waking(task, followers, due_time(timer), 0)
                                                  : 0;
}
