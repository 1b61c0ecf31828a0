// SPDX-License-Identifier: GPL-2.0-or-later
// Device IRQs, vectors and NMIs.
#pragma once

#include "bpf/monitor_entries.h"
#include "bpf/trace_ring.h"

#define NMI_GAP_NS 1000000

// Charges the innermost hard interrupt up to `now`.
static __always_inline void charge_hard(struct cs_cpu* cpu, __u64 now, __u64 count) {
    const __u32 source = cpu->hard.sources[(cpu->hard.depth - 1) % CS_HARD_DEPTH];
    const __u64 ns = elapsed(cpu->hard.start, now);
    struct cs_counter* counter =
        source < CS_VECTORS ? &cpu->vectors[source] : entry_of_line(cpu, source - CS_VECTORS);
    if (counter) {
        counter->count += count;
        counter->ns += ns;
    }
    cpu->hard.total.count += count;
    cpu->hard.total.ns += ns;
}

static __always_inline int enter_hard(__u32 source) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (!cpu) {
        return 0;
    }
    step_sequence(&cpu->hard.sequence);
    const struct instant now = read_clock(cpu, LEVEL_HARD);
    if (RARELY(cpu->hard.depth)) {
        charge_hard(cpu, now.level, 0);
    }
    cpu->hard.sources[cpu->hard.depth % CS_HARD_DEPTH] = source;
    cpu->hard.depth++;
    cpu->hard.start = now.level;
    step_sequence(&cpu->hard.sequence);
    trace(cpu, CS_EVENT_HARD_ENTER, now.monotonic, source, cpu->tick_dependency);
    return 0;
}

static __always_inline int leave_hard(__u64 count) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (!cpu || !cpu->hard.depth) { // Watching can begin inside a handler.
        return 0;
    }
    step_sequence(&cpu->hard.sequence);
    const struct instant now = read_clock(cpu, LEVEL_HARD);
    charge_hard(cpu, now.level, count);
    cpu->hard.depth--;
    cpu->hard.start = now.level;
    step_sequence(&cpu->hard.sequence);
    trace(cpu, CS_EVENT_HARD_LEAVE, now.monotonic, 0, 0);
    return 0;
}

// On arm64 the tick and IPIs are IRQ lines too, so these two programs see them all.
SEC("tp_btf/irq_handler_entry")
int BPF_PROG(on_irq_entry, int irq) {
    return enter_hard(CS_VECTORS + irq);
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(on_irq_exit, int irq, struct irqaction* action) {
    // Every handler of a shared line runs for each interrupt; the last one counts it.
    return leave_hard(action->next == NULL);
}

// The helper attaches a pair, enter_X and leave_X, only if the kernel takes both.
#define HOOK_PAIR(name, entry_section, exit_section, vector)                                       \
    SEC(entry_section) int enter_##name(void* context) {                                           \
        return enter_hard(vector);                                                                 \
    }                                                                                              \
    SEC(exit_section) int leave_##name(void* context) {                                            \
        return leave_hard(1);                                                                      \
    }

#define TRACED_VECTOR(name, vector)                                                                \
    HOOK_PAIR(name, "?tp_btf/" #name "_entry", "?tp_btf/" #name "_exit", vector)

// For the vectors that have no tracepoint.
#define PROBED_VECTOR(name, vector)                                                                \
    HOOK_PAIR(name, "?fentry/__sysvec_" #name, "?fexit/__sysvec_" #name, vector)

TRACED_VECTOR(local_timer, CS_VECTOR_LOCAL_TIMER)
TRACED_VECTOR(reschedule, CS_VECTOR_RESCHEDULE)
TRACED_VECTOR(call_function, CS_VECTOR_CALL_FUNCTION)
TRACED_VECTOR(call_function_single, CS_VECTOR_CALL_FUNCTION)
TRACED_VECTOR(irq_work, CS_VECTOR_IRQ_WORK)
TRACED_VECTOR(x86_platform_ipi, CS_VECTOR_PLATFORM)
TRACED_VECTOR(spurious_apic, CS_VECTOR_SPURIOUS)
TRACED_VECTOR(error_apic, CS_VECTOR_APIC_ERROR)
TRACED_VECTOR(thermal_apic, CS_VECTOR_THERMAL)
TRACED_VECTOR(threshold_apic, CS_VECTOR_THRESHOLD)
TRACED_VECTOR(deferred_error_apic, CS_VECTOR_DEFERRED_ERROR)
PROBED_VECTOR(hyperv_callback, CS_VECTOR_HYPERVISOR_CALLBACK)
PROBED_VECTOR(kvm_asyncpf_interrupt, CS_VECTOR_HYPERVISOR_CALLBACK)
PROBED_VECTOR(xen_hvm_callback, CS_VECTOR_HYPERVISOR_CALLBACK)
PROBED_VECTOR(hyperv_stimer0, CS_VECTOR_HYPERV_TIMER)
PROBED_VECTOR(hyperv_reenlightenment, CS_VECTOR_HYPERV_REENLIGHTENMENT)
PROBED_VECTOR(kvm_posted_intr_wakeup_ipi, CS_VECTOR_POSTED_WAKEUP)

// Fires after each handler of an NMI, with the time that the handler took.
SEC("?tp_btf/nmi_handler")
int BPF_PROG(on_nmi, void* handler, __s64 ns) {
    struct cs_cpu* cpu = this_watched_cpu();
    if (!cpu || ns < 0) {
        return 0;
    }
    // Each NMI walks the same list, so its first handler marks a new one. The gap finds the first
    // handler again after the list has changed.
    const __u64 now = bpf_ktime_get_ns();
    if ((__u64)handler == cpu->nmi.first_handler ||
        elapsed(cpu->nmi.last_end, now - ns) > NMI_GAP_NS) {
        cpu->nmi.first_handler = (__u64)handler;
        cpu->nmi.total.count++;
    }
    cpu->nmi.last_end = now;
    cpu->nmi.total.ns += ns;
    trace(cpu, CS_EVENT_NMI, now - ns, 0, ns);
    return 0;
}
