// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the entry of a task or an IRQ line, in the slots and maps that monitor_abi.h describes.
#pragma once

#include "bpf/monitor_levels.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_TASKS);
    __type(key, struct cs_key);
    __type(value, struct cs_task);
} tasks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_LINES);
    __type(key, struct cs_key);
    __type(value, struct cs_counter);
} lines SEC(".maps");

// Large enough for an entry of either map.
static const struct cs_task zeros;

// Failure is counted. It is a function, so that its stack and registers cost nothing in a slot.
static __noinline void* spilled_entry(struct cs_cpu* cpu, struct cs_slots* slots, void* map,
                                      __u32 id) {
    const struct cs_key key = {cpu->settings.number, id};
    void* entry = bpf_map_lookup_elem(map, &key);
    if (!entry) {
        bpf_map_update_elem(map, &key, &zeros, BPF_NOEXIST);
        add_in_order(&slots->spills, 1);
        entry = bpf_map_lookup_elem(map, &key);
    }
    if (!entry) {
        __sync_fetch_and_add(&cpu->lost_events, 1);
    }
    return entry;
}

// Defines entry_of_task or entry_of_line.
#define DEFINE_ENTRY_OF(kind, type)                                                                \
    static __always_inline struct type* entry_of_##kind(struct cs_cpu* cpu, __u32 id) {            \
        struct cs_cpu_memory* memory = (struct cs_cpu_memory*)cpu;                                 \
        const __u32 slot = id % CS_SLOTS;                                                          \
        const __u32 owner = READ_ONCE(memory->kind##_slots.owners[slot]);                          \
        if (RARELY(owner != id + 1)) {                                                             \
            if (owner) {                                                                           \
                return spilled_entry(cpu, &memory->kind##_slots, &kind##s, id);                    \
            }                                                                                      \
            memory->kind##s[slot] = (struct type){};                                               \
            add_in_order(&memory->kind##_slots.owners[slot], id + 1);                              \
        }                                                                                          \
        return &memory->kind##s[slot];                                                             \
    }

DEFINE_ENTRY_OF(task, cs_task)
DEFINE_ENTRY_OF(line, cs_counter)
