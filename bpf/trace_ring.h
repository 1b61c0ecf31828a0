// SPDX-License-Identifier: GPL-2.0-or-later
// Writing to the rings that trace_abi.h describes.
#pragma once

#include "bpf/actor.h"
#include "bpf/monitor_levels.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1); // The helper sets the number of possible CPUs.
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, 1 << 16);
        });
} rings SEC(".maps");

static __always_inline struct cs_cpu* traced_cpu(__u32 number) {
    struct cs_cpu* cpu = watched_cpu(number);
    return cpu && cpu->settings.traced ? cpu : NULL;
}

static __always_inline void submit(struct cs_cpu* cpu, __u32 number, struct cs_event* event,
                                   __u64 actors) {
    void* ring = bpf_map_lookup_elem(&rings, &number);
    const __u64 bytes = sizeof(*event) + (actors * sizeof(struct cs_actor));
    event->lost = READ_ONCE(cpu->lost_trace_events);
    // A wake-up would interrupt this CPU. The helper reads on a timer.
    if (!ring || bpf_ringbuf_output(ring, event, bytes, BPF_RB_NO_WAKEUP)) {
        __sync_fetch_and_add(&cpu->lost_trace_events, 1);
    }
}

// For an event of the CPU that this runs on.
static __always_inline void trace(struct cs_cpu* cpu, enum cs_event_kind kind, __u64 now, __u32 id,
                                  __u64 detail) {
    if (RARELY(cpu->settings.traced)) {
        struct cs_event event = {.monotonic_ns = now, .detail = detail, .id = id, .kind = kind};
        submit(cpu, bpf_get_smp_processor_id(), &event, 0);
    }
}
