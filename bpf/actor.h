// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "bpf/task_identity.h"
#include "bpf/trace_abi.h"

static __always_inline void describe_actor(struct cs_actor* actor, struct task_struct* task) {
    actor->pid = visible_pid(task);
    actor->tid = visible_tid(task);
    actor->parent = visible_pid(task->real_parent);
    actor->uid = task->real_cred->uid.val;
    actor->cpu = bpf_get_smp_processor_id();
    actor->flags =
        (task->flags & PF_KTHREAD ? CS_ACTOR_KERNEL : 0) | (task->pid ? 0 : CS_ACTOR_IDLE);
    actor->policy = task->policy;
    actor->rank = task->prio + CS_RANK_OFFSET;
    copy_name(actor->name, task);
}
