// SPDX-License-Identifier: GPL-2.0-or-later
// Holds CPU 3 up for a known time, inside the timer's handler or on its way out of idle. It is for
// the test guest alone.
#include "bpf/kernel_types.h"

char LICENSE[] SEC("license") = "GPL";

struct delays {
    __u64 length_ns;
    __u64 pause_ns; // From the end of one to the next.
    __u64 next_ns;
    __u64 total_ns;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct delays);
} delays SEC(".maps");

static long spin_until(__u32 turn, __u64* end_ns) {
    return bpf_ktime_get_ns() >= *end_ns;
}

static __always_inline int delay(void) {
    const __u32 only = 0;
    struct delays* state = bpf_map_lookup_elem(&delays, &only);
    const __u64 start_ns = bpf_ktime_get_ns();
    if (state && state->length_ns && bpf_get_smp_processor_id() == 3 &&
        start_ns >= state->next_ns) {
        __u64 end_ns = start_ns + state->length_ns;
        bpf_loop(1 << 23, spin_until, &end_ns, 0);
        end_ns = bpf_ktime_get_ns();
        state->next_ns = end_ns + state->pause_ns;
        state->total_ns += end_ns - start_ns;
    }
    return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int in_handler(void* context) {
    return delay();
}

SEC("fentry/tick_nohz_idle_exit")
int leaving_idle(void* context) {
    return delay();
}
