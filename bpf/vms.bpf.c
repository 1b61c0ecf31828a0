// SPDX-License-Identifier: GPL-2.0-or-later
// Counts and times the exits of KVM's guests to their host, on x86. It changes nothing.
//
// A trip is counted as it begins, on the CPU where it begins, and timed until its vCPU next enters
// the guest, wherever that is. So a hypercall and a return to user space each lie inside an exit.
#include "bpf/task_identity.h"
#include "bpf/vms_abi.h"

char LICENSE[] SEC("license") = "GPL";

#define KVM_ISA_VMX 1
#define KVM_EXIT_INTR 10
#define EINTR 4
// A guest chooses a hypercall's number, and must not fill the table with them.
#define KVM_HYPERCALLS 32
#define HYPERV_HYPERCALLS 256

__u64 watched[CS_VM_CPU_WORDS];
__u64 current_round;
__u64 lost_exits;

struct open_exit {
    struct cs_exit_key key;
    __u64 start; // 0 if none is under way.
};

struct vcpu_state {
    struct open_exit exit;
    struct open_exit hypercall;
    struct open_exit user;
    __u32 vcpu;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct vcpu_state);
} vcpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CS_MAX_EXIT_COUNTERS);
    __type(key, struct cs_exit_key);
    __type(value, struct cs_exit_stats);
} exits SEC(".maps");

static __always_inline struct vcpu_state* own_state(__u64 flags) {
    return bpf_task_storage_get(&vcpus, bpf_get_current_task_btf(), NULL, flags);
}

static __always_inline bool is_watched(void) {
    const __u32 cpu = bpf_get_smp_processor_id();
    return (watched[(cpu / 64) % CS_VM_CPU_WORDS] >> (cpu % 64)) & 1;
}

static __noinline struct cs_exit_stats* add_counter(const struct cs_exit_key* key, __u32 vcpu) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct cs_exit_stats counter = {.pid = visible_pid(task),
                                    .tid = visible_tid(task),
                                    .uid = task->real_cred->uid.val,
                                    .vcpu = vcpu};
    __builtin_memcpy(counter.name, task->comm, sizeof(counter.name));
    bpf_map_update_elem(&exits, key, &counter, BPF_NOEXIST);
    return bpf_map_lookup_elem(&exits, key);
}

static __always_inline void begin(const struct vcpu_state* state, struct open_exit* open,
                                  enum cs_exit_kind kind, __u32 code, __u64 start) {
    const struct cs_exit_key key = {bpf_get_smp_processor_id(), (__u32)bpf_get_current_pid_tgid(),
                                    kind, code < CS_CODE_OTHER ? code : CS_CODE_OTHER};
    struct cs_exit_stats* counter = bpf_map_lookup_elem(&exits, &key);
    counter = counter ? counter : add_counter(&key, state->vcpu);
    if (counter) {
        counter->count++;
    } else {
        __sync_fetch_and_add(&lost_exits, 1);
    }
    *open = (struct open_exit){key, start};
}

static __always_inline void end(struct open_exit* open, __u64 now) {
    struct cs_exit_stats* counter = open->start ? bpf_map_lookup_elem(&exits, &open->key) : NULL;
    if (counter) {
        const __u64 ns = now - open->start;
        const __u64 round = READ_ONCE(current_round);
        struct cs_worst* worst = &counter->worst[round & 1];
        counter->ns += ns;
        if (worst->round != round || worst->ns < ns) {
            *worst = (struct cs_worst){round, ns};
        }
    }
    open->start = 0;
}

// The tracepoint's arguments do not have it. Only the loaded vendor's types exist.
static __always_inline __u32 exit_reason(const void* vcpu, __u32 isa) {
    const struct vcpu_svm* svm = vcpu;
    const struct vcpu_vmx* vmx = vcpu;
    const struct vcpu_vmx___6_16* later_vmx = vcpu;
    if (isa != KVM_ISA_VMX) {
        return bpf_core_field_exists(svm->vmcb) ? BPF_CORE_READ(svm, vmcb, control.exit_code)
                                                : CS_CODE_OTHER;
    }
    if (bpf_core_field_exists(vmx->exit_reason)) {
        return (__u16)BPF_CORE_READ(vmx, exit_reason.full);
    }
    return bpf_core_field_exists(later_vmx->vt)
               ? (__u16)BPF_CORE_READ(later_vmx, vt.exit_reason.full)
               : CS_CODE_OTHER;
}

SEC("tp_btf/kvm_exit")
int BPF_PROG(on_vm_exit, struct kvm_vcpu* vcpu, __u32 isa) {
    if (!is_watched() || !vcpu) { // Some verifiers do not know that it never is null.
        return 0;
    }
    const __u64 now = bpf_ktime_get_ns();
    struct vcpu_state* state = own_state(BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!state) {
        __sync_fetch_and_add(&lost_exits, 1);
        return 0;
    }
    state->vcpu = vcpu->vcpu_idx;
    begin(state, &state->exit, isa == KVM_ISA_VMX ? CS_EXIT_VMX : CS_EXIT_SVM,
          exit_reason(vcpu, isa), now);
    return 0;
}

SEC("tp_btf/kvm_entry")
int BPF_PROG(on_vm_entry) {
    struct vcpu_state* state = own_state(0);
    if (state && (state->exit.start | state->hypercall.start | state->user.start)) {
        const __u64 now = bpf_ktime_get_ns();
        end(&state->exit, now);
        end(&state->hypercall, now);
        end(&state->user, now);
    }
    return 0;
}

// It is timed from its exit, as that is what the guest waits for.
static __always_inline int begin_hypercall(enum cs_exit_kind kind, __u32 code) {
    struct vcpu_state* state = is_watched() ? own_state(0) : NULL;
    if (state) {
        begin(state, &state->hypercall, kind, code, state->exit.start);
    }
    return 0;
}

SEC("tp_btf/kvm_hypercall")
int BPF_PROG(on_hypercall, unsigned long number) {
    return begin_hypercall(CS_EXIT_KVM_HYPERCALL, number < KVM_HYPERCALLS ? number : CS_CODE_OTHER);
}

SEC("?tp_btf/kvm_hv_hypercall")
int BPF_PROG(on_hyperv_hypercall, __u16 code) {
    return begin_hypercall(CS_EXIT_HYPERV_HYPERCALL,
                           code < HYPERV_HYPERCALLS ? code : CS_CODE_OTHER);
}

SEC("tp_btf/kvm_userspace_exit")
int BPF_PROG(on_return, __u32 reason, int result) {
    struct vcpu_state* state = own_state(0);
    if (state) {
        const __u64 now = bpf_ktime_get_ns();
        end(&state->user, now); // A vCPU can return twice without entering its guest.
        const __u32 failure = result == -EINTR ? KVM_EXIT_INTR : CS_CODE_OTHER;
        if (is_watched()) {
            begin(state, &state->user, CS_EXIT_TO_USER, result < 0 ? failure : reason, now);
        }
    }
    return 0;
}
