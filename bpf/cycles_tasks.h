// SPDX-License-Identifier: GPL-2.0-or-later
// Reading from a task why it does not run, and where in its code it is.
#pragma once

#include "bpf/actor.h"
#include "bpf/cycles_abi.h"

#define MAX_RT_PRIO 100

// Full, it drops stacks and no events.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 23);
} stacks SEC(".maps");

// Whether the kernel keeps real-time tasks off this task's CPU. Newer kernels do so by running a
// server for the ordinary ones.
static __always_inline bool is_real_time_held(struct task_struct* task) {
    if (!bpf_core_field_exists(struct cfs_rq, rq)) {
        return false;
    }
    struct rq* rq = task->se.cfs_rq->rq;
    return (bpf_core_field_exists(rq->rt.rt_throttled) && rq->rt.rt_throttled) ||
           (bpf_core_field_exists(task->dl_server) && rq->curr->dl_server);
}

// Whether the task, or its cgroup, has used up its time. The task may be gone.
__noinline int has_spent_its_time(__u64 address) {
    const struct task_struct* task = (const void*)address;
    const int prio = BPF_CORE_READ(task, prio);
    if (prio < 0) {
        return BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_throttled) &&
               !BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_yielded);
    }
    if (prio < MAX_RT_PRIO) {
        return bpf_core_field_exists(task->rt.rt_rq) && BPF_CORE_READ(task, rt.rt_rq, rt_throttled);
    }
    if (bpf_core_field_exists(task->throttled)) {
        return BPF_CORE_READ(task, throttled);
    }
    return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
           BPF_CORE_READ(task, se.cfs_rq, throttle_count);
}

static __always_inline bool is_throttled(struct task_struct* task) {
    return has_spent_its_time(address_of(task)) ||
           (task->prio >= 0 && task->prio < MAX_RT_PRIO && is_real_time_held(task));
}

static __always_inline void describe_wait(struct cs_wait* wait, struct task_struct* task) {
    const struct pt_regs___saved* saved = (const void*)bpf_task_pt_regs(task);
#ifdef __TARGET_ARCH_x86
    wait->call = (__s32)saved->orig_ax;
    wait->arguments[0] = saved->di;
    wait->arguments[1] = saved->si;
    wait->arguments[2] = saved->dx;
    wait->site = saved->sp;
#else
    wait->call = BPF_CORE_READ(saved, syscallno);
    wait->arguments[0] = BPF_CORE_READ(saved, orig_x0);
    wait->arguments[1] = BPF_CORE_READ(saved, regs[1]);
    wait->arguments[2] = BPF_CORE_READ(saved, regs[2]);
    wait->site = BPF_CORE_READ(saved, sp);
#endif
    wait->state = task->__state;
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers every size.
    const bool is_io = BPF_CORE_READ_BITFIELD(task, in_iowait);
    wait->flags = (is_throttled(task) ? CS_WAIT_THROTTLED : 0) |
                  (is_32_bit(task) ? CS_WAIT_32_BIT : 0) | (is_io ? CS_WAIT_IO : 0);
}

// Of the task that runs here. Frame pointers are missing from most code, so the stack is copied.
__noinline int note_stack(__u64 now) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct cs_stack* stack = task->flags & (PF_KTHREAD | PF_EXITING)
                                 ? NULL
                                 : bpf_ringbuf_reserve(&stacks, sizeof(*stack), 0);
    if (!stack) {
        return 0;
    }
    const struct cred* ids = task->real_cred;
    stack->monotonic_ns = now;
    stack->pid = visible_pid(task);
    stack->tid = visible_tid(task);
    stack->uid = ids->uid.val;
    stack->is_plain = !((ids->uid.val ^ ids->euid.val) | (ids->uid.val ^ ids->suid.val) |
                        (ids->gid.val ^ ids->egid.val) | (ids->gid.val ^ ids->sgid.val));
    const struct pt_regs___saved* saved = (const void*)bpf_task_pt_regs(task);
    stack->sp = BPF_CORE_READ(saved, sp);
#ifdef __TARGET_ARCH_x86
    stack->pc = saved->ip;
    stack->fp = saved->bp;
    stack->lr = 0;
#else
    stack->pc = BPF_CORE_READ(saved, pc);
    stack->fp = BPF_CORE_READ(saved, regs[29]);
    stack->lr = BPF_CORE_READ(saved, regs[30]);
#endif
    __u64 words = 0;
    for (; words < CS_STACK_WORDS; words += CS_STACK_CHUNK_WORDS) { // The stack may end sooner.
        if (bpf_probe_read_user(&stack->words[words], CS_STACK_CHUNK_WORDS * sizeof(__u64),
                                (const __u64*)stack->sp + words)) {
            break;
        }
    }
    stack->word_count = words;
    bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
    return 0;
}
