// SPDX-License-Identifier: GPL-2.0-or-later
// Counts and times all that runs on the watched CPUs. It changes nothing in the kernel.
#include "bpf/monitor_hyperv.h"
#include "bpf/monitor_interrupts.h"
#include "bpf/monitor_softirqs.h"
#include "bpf/monitor_workloads.h"

char LICENSE[] SEC("license") = "GPL";

static __always_inline void note_running(struct cs_cpu* cpu, struct task_struct* task) {
    const __u32 tid = visible_tid(task);
    cpu->task.generation = READ_ONCE(cpu->settings.generation);
    cpu->task.tid = pid_namespace_inode && !tid && task->pid ? task->pid | CS_FOREIGN_TID : tid;
    cpu->task.pid = visible_pid(task);
    cpu->task.kernel_tid = task->pid;
    cpu->task.workloads = workloads_of(cpu, task);
}

static __always_inline void charge_task(struct cs_cpu* cpu, struct task_struct* task,
                                        const struct handover* handover) {
    struct cs_task* entry = entry_of_task(cpu, cpu->task.tid);
    if (!entry) {
        return;
    }
    entry->switches++;
    entry->run_ns += handover->run_ns;
    entry->interrupted_ns += handover->interrupted_ns;
    entry->pid = cpu->task.pid;
    entry->uid = task->real_cred->uid.val;
    entry->workloads = cpu->task.workloads;
    entry->kernel = (task->flags & PF_KTHREAD) != 0;
    copy_name(entry->name, task);
    barrier(); // The helper removes an entry once it sees this.
    entry->exited = task->__state == TASK_DEAD;
}

static __noinline void trace_switch(struct cs_cpu* cpu, const struct handover* handover,
                                    struct task_struct* prev, struct task_struct* next) {
    const __u32 number = bpf_get_smp_processor_id();
    struct cs_record record = {.event = {.monotonic_ns = handover->now,
                                         .detail = waiting_workloads(number),
                                         .id = cpu->task.workloads,
                                         .kind = CS_EVENT_SWITCH}};
    describe_actor(&record.actors[0], prev);
    record.actors[0].flags |= handover->prev_runnable ? CS_ACTOR_RUNNABLE : 0;
    describe_actor(&record.actors[1], next);
    submit(cpu, number, &record.event, 2);
}

static __noinline void hand_over(struct cs_cpu* cpu, bool preempted, struct task_struct* prev,
                                 struct task_struct* next) {
    suspend_softirq(cpu, prev);

    step_sequence(&cpu->task.sequence);
    // Some kernels withhold a switch. The task that leaves is then not the one that was seen to
    // come.
    if (RARELY(cpu->task.generation != cpu->settings.generation ||
               cpu->task.kernel_tid != (__u32)prev->pid)) {
        note_running(cpu, prev);
    }
    const struct instant now = read_clock(cpu, LEVEL_TASK);
    const __u64 run_ns = elapsed(cpu->task.start, now.level);
    const struct handover handover = {
        .now = now.monotonic,
        .run_ns = run_ns,
        .interrupted_ns = elapsed(cpu->task.start_monotonic + run_ns, now.monotonic),
        .prev_kernel_tid = prev->pid,
        .prev_workloads = cpu->task.workloads,
        .prev_runnable = preempted || prev->__state == TASK_RUNNING,
        .next_kernel_tid = next->pid,
    };
    if (prev->pid) {
        cpu->task.task_ns += run_ns;
        charge_task(cpu, prev, &handover);
    } else if (RARELY(cpu->task.offline)) {
        cpu->offline_ns += run_ns;
        cpu->task.offline = 0;
    } else {
        cpu->task.idle_ns += run_ns;
    }
    const __u32 workloads = cpu->settings.workloads;
    struct cs_workload* usual = usual_workload(cpu, workloads);
    if (usual) {
        account_switch(usual, workloads, &handover);
    } else if (workloads) {
        FOR_EACH_WORKLOAD(index, workloads) {
            switch_workload(cpu->settings.number, index, &handover);
        }
    }
    cpu->task.switches++;
    cpu->task.start = now.level;
    cpu->task.start_monotonic = now.monotonic;
    note_running(cpu, next);
    step_sequence(&cpu->task.sequence);
    if (RARELY(cpu->settings.traced)) {
        trace_switch(cpu, &handover, prev, next);
    }
    if (is_inside_softirq(next)) {
        resume_softirq(next->pid);
    }
}

// Most CPUs are not watched. Kept apart from the rest, their path fits two cache lines.
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* prev, struct task_struct* next) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (cpu) {
        hand_over(cpu, preempted, prev, next);
    }
    return 0;
}

// Tracepoints are silent on a CPU that has been marked offline, so its last switch goes unseen.
// This runs on another CPU, once that one is dead and can write nothing.
SEC("tp_btf/cpuhp_exit")
int BPF_PROG(on_hotplug_step, unsigned int number, int state, unsigned int step, int result) {
    struct cs_cpu* cpu = watched_cpu(number);
    if (!cpu || result != 0 || step != bpf_core_enum_value(enum cpuhp_state, CPUHP_TEARDOWN_CPU)) {
        return 0;
    }
    step_sequence(&cpu->task.sequence);
    const struct instant now = read_clock(cpu, LEVEL_TASK);
    const __u64 run_ns = elapsed(cpu->task.start, now.level);
    if (cpu->task.tid) { // The kernel thread that took it down.
        cpu->task.task_ns += run_ns;
        struct cs_task* entry = entry_of_task(cpu, cpu->task.tid);
        if (entry) {
            entry->switches++;
            entry->run_ns += run_ns;
            entry->pid = cpu->task.pid;
            entry->kernel = 1;
        }
    } else {
        cpu->offline_ns += run_ns;
    }
    cpu->task.start = now.level;
    cpu->task.start_monotonic = now.monotonic;
    cpu->task.tid = cpu->task.pid = cpu->task.kernel_tid = cpu->task.workloads = 0;
    cpu->task.offline = 1;
    step_sequence(&cpu->task.sequence);
    return 0;
}
