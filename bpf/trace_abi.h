// SPDX-License-Identifier: GPL-2.0-or-later
// What the programs tell the helper about a traced CPU.
//
// Each such CPU has a ring of its own, so that traced CPUs share no lock. The programs only note
// what begins and ends; the helper puts the interruptions together.
#pragma once

#include "bpf/monitor_abi.h"
#include "bpf/origin_abi.h"

enum {
    CS_MAX_TRACED = 32,
    CS_FUNCTION_BYTES = 96,
    CS_RANK_OFFSET = 2,
};

enum cs_event_kind {
    CS_EVENT_SWITCH,     // id: the next task's workloads; detail: those that wait. Two actors.
    CS_EVENT_WAITING,    // id: the workloads that this is about; detail: those of them that wait.
    CS_EVENT_SOFT_ENTER, // id: the kind; detail: 1 if it goes on after a switch.
    CS_EVENT_SOFT_LEAVE,
    CS_EVENT_HARD_ENTER, // id: the source; detail: tick_dependency.
    CS_EVENT_HARD_LEAVE,
    CS_EVENT_NMI,      // detail: its length.
    CS_EVENT_FUNCTION, // detail: the address of what a timer, a kworker or an IPI now runs.
    CS_EVENT_TLB_SHOOTDOWN,
    CS_EVENT_IPI, // id: the vector; detail: what it is to run, if known. One actor, the sender.
};

struct cs_event {
    __u64 monotonic_ns;
    __u64 detail;
    __u32 id;
    __u16 kind;
    __u16 lost; // The low bits of lost_trace_events, which show where the gaps are.
};

enum {
    CS_ACTOR_KERNEL = 1,
    CS_ACTOR_IDLE = 2,
    CS_ACTOR_RUNNABLE = 4, // It leaves the CPU, and has not gone to sleep.
    CS_ACTOR_STAND_IN = 8, // It gets the CPU while a limit keeps other tasks off it.
};

struct cs_actor {
    __u32 pid; // 0 outside the helper's PID namespace.
    __u32 tid;
    __u32 parent;
    __u32 uid;
    __u32 cpu;
    __u16 flags;
    __u8 policy;
    __u8 rank; // The kernel's prio plus CS_RANK_OFFSET, so the lower runs first; 0 if unknown.
    char name[CS_NAME_BYTES] __attribute__((aligned(8)));
};

// In the ring, a record ends after the actors that its kind has.
struct cs_record {
    struct cs_event event;
    struct cs_actor actors[2]; // Of a switch: the task that leaves, and the next.
};

struct cs_exec {
    __u64 monotonic_ns;
    struct cs_actor actor;
    __u32 parent_uid;
    char parent_name[CS_NAME_BYTES];
    struct cs_origin origin;
};
