// SPDX-License-Identifier: GPL-2.0-or-later
// The hypercalls that a guest of Hyper-V makes to send IPIs and to flush other CPUs' TLBs.
//
// A tracepoint marks the start of each, and none marks the end: that is the return of the function
// that made it. Their time is part of the level that they were made at.
#pragma once

#include "bpf/monitor_levels.h"

// An interrupt can make one inside another, and the outer one then goes untimed.
static __always_inline int begin_hypercall(enum cs_hypercall_kind kind) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (cpu) {
        __sync_fetch_and_add(&cpu->hypercalls[kind].total.count, 1);
        cpu->hypercalls[kind].start = bpf_ktime_get_ns();
    }
    return 0;
}

static __always_inline int end_hypercall(enum cs_hypercall_kind kind) {
    struct cs_cpu* cpu = this_watched_cpu();
    const __u64 start = cpu ? READ_ONCE(cpu->hypercalls[kind].start) : 0;
    if (start) {
        cpu->hypercalls[kind].start = 0;
        __sync_fetch_and_add(&cpu->hypercalls[kind].total.ns, elapsed(start, bpf_ktime_get_ns()));
    }
    return 0;
}

// The helper knows these programs by "hypercall_".
#define BEGINS(tracepoint, kind)                                                                   \
    SEC("?tp_btf/" #tracepoint) int hypercall_##tracepoint(void* context) {                        \
        return begin_hypercall(kind);                                                              \
    }

#define ENDS(function, kind)                                                                       \
    SEC("?fexit/" #function) int hypercall_##function(void* context) {                             \
        return end_hypercall(kind);                                                                \
    }

ENDS(hv_send_ipi, CS_HYPERCALL_IPI)
ENDS(hv_send_ipi_self, CS_HYPERCALL_IPI)
ENDS(hv_send_ipi_mask, CS_HYPERCALL_IPI)
ENDS(hv_send_ipi_mask_allbutself, CS_HYPERCALL_IPI)
ENDS(hv_send_ipi_allbutself, CS_HYPERCALL_IPI)
ENDS(hv_send_ipi_all, CS_HYPERCALL_IPI)
ENDS(hyperv_flush_tlb_multi, CS_HYPERCALL_FLUSH)
BEGINS(hyperv_send_ipi_one, CS_HYPERCALL_IPI)
BEGINS(hyperv_send_ipi_mask, CS_HYPERCALL_IPI)
BEGINS(hyperv_mmu_flush_tlb_multi, CS_HYPERCALL_FLUSH)
