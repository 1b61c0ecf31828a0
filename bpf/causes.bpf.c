// SPDX-License-Identifier: GPL-2.0-or-later
// Gives names to what monitor.bpf.c traces, whose maps it shares. It changes nothing in the kernel.
#include "bpf/origin.h"
#include "bpf/trace_ring.h"

char LICENSE[] SEC("license") = "GPL";

#define TLB_REMOTE_SHOOTDOWN 1

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 19);
} execs SEC(".maps");

// Written by the helper.
__u32 traced_count;
__u32 traced_cpus[CS_MAX_TRACED];
__u32 logs_execs;

// Read by the helper.
__u64 lost_execs;
char function_name[CS_FUNCTION_BYTES];

static __always_inline int note_function(const void* function) {
    struct cs_cpu* cpu = traced_cpu(bpf_get_smp_processor_id());
    if (cpu) {
        trace(cpu, CS_EVENT_FUNCTION, bpf_ktime_get_ns(), 0, (__u64)function);
    }
    return 0;
}

SEC("?tp_btf/workqueue_execute_start")
int BPF_PROG(on_work, struct work_struct* work) {
    return note_function(work->func);
}

SEC("?tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_hrtimer, struct hrtimer* timer) {
    return note_function(timer->function);
}

SEC("?tp_btf/timer_expire_entry")
int BPF_PROG(on_timer, struct timer_list* timer) {
    return note_function(timer->function);
}

// The first argument points to a function, which the verifier lets no program read directly.
SEC("?tp_btf/csd_function_entry")
int on_remote_call(void* arguments) {
    const void* function = NULL;
    if (!traced_cpu(bpf_get_smp_processor_id()) ||
        bpf_probe_read_kernel((void*)&function, sizeof(function), arguments)) {
        return 0;
    }
    return note_function(function);
}

SEC("?tp_btf/tlb_flush")
int BPF_PROG(on_tlb_flush, int reason) {
    struct cs_cpu* cpu =
        reason == TLB_REMOTE_SHOOTDOWN ? traced_cpu(bpf_get_smp_processor_id()) : NULL;
    if (cpu) {
        trace(cpu, CS_EVENT_TLB_SHOOTDOWN, bpf_ktime_get_ns(), 0, 0);
    }
    return 0;
}

SEC("?tp_btf/tick_stop")
int BPF_PROG(on_tick_stop, int stopped, int dependency) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (cpu) {
        cpu->tick_dependency = dependency;
    }
    return 0;
}

// Runs on the sending CPU. A reschedule has no callback, and IRQ work is sent to oneself.
__noinline int note_sender(__u32 target, __u64 callback) {
    struct cs_cpu* cpu = traced_cpu(target);
    if (!cpu) {
        return 0;
    }
    struct cs_record record = {
        .event = {.monotonic_ns = bpf_ktime_get_ns(),
                  .id = callback ? CS_VECTOR_CALL_FUNCTION : CS_VECTOR_RESCHEDULE,
                  .kind = CS_EVENT_IPI}};
    if (callback && target == bpf_get_smp_processor_id()) {
        record.event.id = CS_VECTOR_IRQ_WORK;
        record.event.detail = callback;
    }
    describe_actor(&record.actors[0], bpf_get_current_task_btf());
    submit(cpu, target, &record.event, 1);
    return 0;
}

SEC("?tp_btf/ipi_send_cpu")
int BPF_PROG(on_ipi, unsigned int target, unsigned long site, void* callback) {
    return note_sender(target, (__u64)callback);
}

SEC("?tp_btf/ipi_send_cpumask")
int BPF_PROG(on_ipis, const struct cpumask* targets, unsigned long site, void* callback) {
    const __u32 count = READ_ONCE(traced_count);
    for (__u32 index = 0; index < CS_MAX_TRACED && index < count; index++) {
        const __u32 target = traced_cpus[index];
        __u64 word = 0;
        bpf_probe_read_kernel(&word, sizeof(word),
                              (const char*)targets + (target / 64 * sizeof(word)));
        if ((word >> (target % 64)) & 1) {
            note_sender(target, (__u64)callback);
        }
    }
    return 0;
}

SEC("?tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task) {
    if (!logs_execs) {
        return 0;
    }
    struct cs_exec* exec = bpf_ringbuf_reserve(&execs, sizeof(*exec), 0);
    if (!exec) {
        __sync_fetch_and_add(&lost_execs, 1);
        return 0;
    }
    exec->monotonic_ns = bpf_ktime_get_ns();
    describe_actor(&exec->actor, task);
    exec->parent_uid = task->real_parent->real_cred->uid.val;
    __builtin_memcpy(exec->parent_name, task->real_parent->group_leader->comm, CS_NAME_BYTES);
    describe_origin(&exec->origin, task);
    bpf_ringbuf_submit(exec, BPF_RB_NO_WAKEUP);
    return 0;
}

// Attached to nothing: the helper runs it, on its own CPU. That needs neither /proc/kallsyms nor
// the capability to see addresses there.
SEC("raw_tp")
int name_function(struct bpf_raw_tracepoint_args* context) {
    static const char format[] = "%ps";
    __u64 address = context->args[0];
    bpf_snprintf(function_name, sizeof(function_name), format, &address, sizeof(address));
    return 0;
}
