// SPDX-License-Identifier: GPL-2.0-or-later
// What cycles.bpf.c tells the helper about the threads that it follows, on whichever CPU they run.
#pragma once

#include "bpf/trace_abi.h"

enum cs_cycle_event_kind {
    CS_CYCLE_SWITCH, // From the first actor to the second. The wait is the first one's.
    CS_CYCLE_WAKING, // Of the first actor, while the second ran. If a timer did it, since_ns is
                     // when that was due, and amount_ns its slack.
    CS_CYCLE_MOVE,   // The first actor goes to `cpu`.
    CS_CYCLE_EXEC,   // The first actor runs another program.
    CS_CYCLE_EXIT,
    CS_CYCLE_FAULTS, // The first actor spent amount_ns in page faults, from since_ns on.
    CS_CYCLE_STALL,  // From since_ns on, `cpu` failed to take the interrupt of a timer.
};

enum {
    CS_WAIT_THROTTLED = 1,
    CS_WAIT_IO = 2,
    CS_WAIT_32_BIT = 4, // Its system calls have other numbers.
    CS_NO_SYSTEM_CALL = -1,
    // How late a timer may be for ordinary reasons, such as a deep idle state.
    CS_STALL_GRACE_NS = 500000,
};

// What a thread waits for. It is read from its registers, so no system call needs a hook.
struct cs_wait {
    __u32 state; // The kernel's TASK_* bits; 0 if it can run.
    __s32 call;
    __u32 arguments[3];
    __u32 flags;
    __u64
        site; // The stack pointer in user space, which tells one caller of a function from another.
};

struct cs_cycle_event {
    __u64 monotonic_ns;
    __u64 since_ns;
    __u64 amount_ns;
    __u16 cpu;
    __u16 kind;
    __u32 followers[2]; // Of each actor: see members_abi.h.
    struct cs_wait wait;
    struct cs_actor actors[2];
};

enum {
    CS_STACK_CHUNK_WORDS = 64,
    CS_STACK_WORDS = 8 * CS_STACK_CHUNK_WORDS,
};

// Enough of a thread's state in user space for a client to unwind it.
struct cs_stack {
    __u64 monotonic_ns;
    __u32 pid;
    __u32 tid;
    __u32 uid;
    __u32 word_count;
    __u32 is_plain; // Its real, effective and saved IDs agree.
    __u64 pc;
    __u64 sp;
    __u64 fp;
    __u64 lr;
    __u64 words[CS_STACK_WORDS]; // From sp up.
};
