// SPDX-License-Identifier: GPL-2.0-or-later
// What monitor.bpf.c shares with the helper.
//
// A CPU's time is a stack of four levels: task (or idle, or offline), soft IRQ, hard IRQ, NMI. Each
// level has a clock that stands still while a higher one runs: CLOCK_MONOTONIC less the totals of
// the levels above. An interval measured on its level's clock therefore leaves out whatever was
// nested in it, and no level writes another's fields, so one may interrupt another at any
// instruction.
#pragma once

#include <linux/types.h>

enum {
    CS_NAME_BYTES = 16,
    CS_SOFTIRQ_KINDS = 16,
    CS_HARD_DEPTH = 4,
    CS_SLOTS = 256,
    CS_MAX_TASKS = 16384,
    CS_MAX_LINES = 4096,
    // Workloads 1 to 7 are the processes that clients have picked, each with its descendants. The
    // others are admissions. Most CPUs have only one, which is workload 0.
    CS_ADMITTED_WORKLOAD = 0,
    CS_PICKED_WORKLOADS = 0xfe,
    CS_MAX_WORKLOADS = 16,
    CS_MAX_WAITERS = 4,
};

// Marks the kernel's own number for a task outside the helper's PID namespace.
#define CS_FOREIGN_TID 0x80000000U

// A hard interrupt's source is one of these, or CS_VECTORS plus a device's IRQ number.
enum cs_vector {
    CS_VECTOR_LOCAL_TIMER,
    CS_VECTOR_RESCHEDULE,
    CS_VECTOR_CALL_FUNCTION,
    CS_VECTOR_IRQ_WORK,
    CS_VECTOR_PLATFORM,
    CS_VECTOR_SPURIOUS,
    CS_VECTOR_APIC_ERROR,
    CS_VECTOR_THERMAL,
    CS_VECTOR_THRESHOLD,
    CS_VECTOR_DEFERRED_ERROR,
    CS_VECTOR_HYPERVISOR_CALLBACK,
    CS_VECTOR_HYPERV_TIMER,
    CS_VECTOR_HYPERV_REENLIGHTENMENT,
    CS_VECTOR_POSTED_WAKEUP,
    CS_VECTORS,
};

// What a guest of Hyper-V asks of it.
enum cs_hypercall_kind { CS_HYPERCALL_IPI, CS_HYPERCALL_FLUSH, CS_HYPERCALL_KINDS };

struct cs_counter {
    __u64 count;
    __u64 ns;
};

struct cs_hypercall {
    __u64 start; // On CLOCK_MONOTONIC; 0 if none is under way.
    struct cs_counter total;
};

struct cs_workload {
    __u64 run_ns;
    __u64 stolen_ns;
    __u64 waiting_since;
    // Kernel TIDs of members that are runnable here. One is enough to know that time is being
    // stolen, so a full list loses nothing.
    __u32 waiters[CS_MAX_WAITERS];
};

// Written by the helper only.
struct cs_cpu_settings {
    __u32 watched;
    __u32 traced;     // It has a ring, and events go there too: see trace_abi.h.
    __u32 workloads;  // One bit per workload in use on this CPU.
    __u32 generation; // Raised with each change; never 0 on a watched CPU.
    __u32 number;     // The CPU's own.
};

// In each level, `sequence` is odd during an update, and `start` is read from the level's clock.
struct cs_task_level {
    __u32 sequence;
    __u32 generation; // The settings that `workloads` reflects; 0 until the first switch.
    __u32 tid;        // The running task; 0 is idle.
    __u32 pid;
    __u32 workloads; // One bit per workload that it belongs to.
    __u32 kernel_tid;
    __u32 offline; // In place of idle, until the first switch after the CPU is back.
    __u64 start;
    __u64 start_monotonic;
    __u64 switches;
    __u64 task_ns;
    __u64 idle_ns;
};

struct cs_soft_level {
    __u32 sequence;
    __u32 running; // 1 + the kind, or 0.
    __u64 start;
    struct cs_counter total;
};

struct cs_hard_level {
    __u32 sequence;
    __u32 depth; // A vector's handler may run device handlers.
    __u32 sources[CS_HARD_DEPTH];
    __u64 start;
    struct cs_counter total;
};

struct cs_nmi_level {
    __u64 first_handler;
    __u64 last_end;
    struct cs_counter total;
};

// The helper copies this without disturbing its CPU. A hard interrupt often finds the cache cold,
// and needs only the first two lines.
struct cs_cpu {
    struct cs_cpu_settings settings;
    struct cs_nmi_level nmi;
    struct cs_hard_level hard __attribute__((aligned(64)));
    __u64 tick_dependency; // Why the tick last could not stop: the kernel's TICK_DEP_MASK bits.
    struct cs_task_level task __attribute__((aligned(64)));
    struct cs_soft_level soft;
    __u64 offline_ns;  // It belongs to the task level, and lies apart as it is seldom used.
    __u64 lost_events; // Events that found no room in a table.
    __u64 lost_trace_events;
    struct cs_counter vectors[CS_VECTORS];
    struct cs_counter softirqs[CS_SOFTIRQ_KINDS];
    struct cs_workload workloads[CS_MAX_WORKLOADS];
    struct cs_hypercall hypercalls[CS_HYPERCALL_KINDS];
    __u32 preempted_softirqs[CS_SOFTIRQ_KINDS]; // The kernel TID that was switched out inside each.
};

// Key of the `tasks` map (id: a TID) and of the `lines` map (id: an IRQ number).
struct cs_key {
    __u32 cpu;
    __u32 id;
};

// Updated as the task leaves the CPU.
struct cs_task {
    __u64 switches;
    __u64 run_ns;
    __u64 interrupted_ns;
    __u32 pid;
    __u32 uid;
    char name[CS_NAME_BYTES] __attribute__((aligned(8)));
    __u16 workloads;
    __u8 kernel;
    __u8 exited;
};

// A task or an IRQ line takes the slot that its ID picks if that is free, and keeps it until the
// helper frees it. Otherwise it spills into a map, which takes a call and a hash at each event. It
// can thus have an entry in both, and they add up.
struct cs_slots {
    __u32 spills;           // Raised after an entry was added to the map.
    __u32 owners[CS_SLOTS]; // 1 + the ID, or 0.
};

// The helper maps one of these per CPU.
struct cs_cpu_memory {
    struct cs_cpu state;
    struct cs_slots task_slots;
    struct cs_slots line_slots;
    struct cs_task tasks[CS_SLOTS];
    struct cs_counter lines[CS_SLOTS];
};
