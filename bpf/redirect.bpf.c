// SPDX-License-Identifier: GPL-2.0-or-later
// Lets a request for nothing but protected CPUs succeed on the others. Lockdown will not load this.
//
// It adds the housekeeping CPUs to the caller's mask, for the length of the call. If the call is
// for the caller itself, it also takes the protected ones out. Any other target may be a workload,
// so that mask is trimmed like any other. A buffer that cannot be written, or that another thread
// rewrites, lets nobody in.
#include "bpf/shield_maps.h"

char LICENSE[] SEC("license") = "GPL";

__u64 redirected_cpus[CS_MASK_WORDS];
__u64 other_online_cpus[CS_MASK_WORDS];
__u64 housekeeping_cpus[CS_MASK_WORDS];

static const struct redirection blank;

#ifdef __TARGET_ARCH_x86
#define SYSTEM_CALL "__x64_sys_sched_setaffinity"
#define ARGUMENTS(registers) {(registers)->di, (registers)->si, (registers)->dx}
#else
#define SYSTEM_CALL "__arm64_sys_sched_setaffinity"
#define ARGUMENTS(registers) {(registers)->regs[0], (registers)->regs[1], (registers)->regs[2]}
#endif

struct arguments {
    __u32 pid;
    __u32 bytes;
    __u64 buffer;
};

SEC("fentry/" SYSTEM_CALL)
int BPF_PROG(on_entry, const struct pt_regs___saved* registers) {
    const struct arguments arguments = ARGUMENTS(registers);
    struct task_struct* caller = bpf_get_current_task_btf();
    const bool is_for_itself = arguments.pid == 0 || arguments.pid == visible_tid(caller);
    if (visible_pid(caller) == helper_pid || (is_for_itself && workload_of(&grants, caller))) {
        return 0;
    }
    const __u32 key = caller->pid;
    bpf_map_update_elem(&redirections, &key, &blank, BPF_ANY);
    struct redirection* call = bpf_map_lookup_elem(&redirections, &key);
    if (!call) {
        return 0;
    }
    __u64 words = arguments.bytes / sizeof(__u64);
    words = words < mask_words ? words : mask_words;
    barrier_var(words);
    const bool readable =
        words <= CS_MASK_WORDS &&
        !bpf_probe_read_user(call->asked, words * sizeof(__u64), (const void*)arguments.buffer);
    const __u64 kept = is_for_itself ? 0 : ~0ULL;
    __u64 redirected = 0;
    __u64 other = 0;
    FOR_EACH_WORD(index) {
        redirected |= call->asked[index] & redirected_cpus[index];
        other |= call->asked[index] & other_online_cpus[index];
        call->written[index] = (call->asked[index] & kept) | housekeeping_cpus[index];
    }
    // Before 6.8 the verifier learns nothing from a test for 0, and a write may not be empty.
    __u64 last = words - 1;
    barrier_var(last);
    if (!readable || !redirected || other || last >= CS_MASK_WORDS) {
        bpf_map_delete_elem(&redirections, &key);
        return 0;
    }
    call->buffer = arguments.buffer;
    call->words = words;
    bpf_probe_write_user((void*)arguments.buffer, call->written, (last + 1) * sizeof(__u64));
    return 0;
}

SEC("fexit/" SYSTEM_CALL)
int BPF_PROG(on_exit) {
    const __u32 key = bpf_get_current_pid_tgid();
    const struct redirection* call = bpf_map_lookup_elem(&redirections, &key);
    if (!call) {
        return 0;
    }
    FOR_EACH_WORD(index) {
        if (index >= call->words) {
            break;
        }
        __u64* place = (__u64*)call->buffer + index;
        __u64 now = 0;
        // What another thread has written meanwhile stays.
        if (!bpf_probe_read_user(&now, sizeof(now), place) && now == call->written[index]) {
            bpf_probe_write_user(place, &call->asked[index], sizeof(now));
        }
    }
    bpf_map_delete_elem(&redirections, &key);
    return 0;
}
