// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel fields that the programs read. Only names and kinds matter: libbpf takes the offsets
// from the running kernel's BTF.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define TASK_RUNNING 0x0
#define TASK_DEAD 0x80
#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define SOFTIRQ_OFFSET 0x100
#define TS_COMPAT 0x2
#define TIF_32BIT (1UL << 22)

#define READ_ONCE(place) (*(const volatile __typeof__(place)*)&(place))
#define WRITE_ONCE(place, value) (*(volatile __typeof__(place)*)&(place) = (value))

enum cpuhp_state { CPUHP_TEARDOWN_CPU };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    unsigned int val;
} kuid_t;

typedef struct {
    unsigned int val;
} kgid_t;

typedef struct {
    int counter;
} atomic_t;

struct cred {
    kuid_t uid;
    kuid_t euid;
    kuid_t suid;
    kgid_t gid;
    kgid_t egid;
    kgid_t sgid;
};

struct kernfs_node {
    const char* name;
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup* cgroup;
    struct cgroup_subsys_state* parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node* kn;
};

struct css_set {
    struct cgroup_subsys_state* subsys[1]; // The cpuset controller comes first.
    struct cgroup* dfl_cgrp;
};

struct qstr {
    const unsigned char* name;
};

struct dentry {
    struct dentry* d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry* mnt_root;
};

struct mount {
    struct mount* mnt_parent;
    struct dentry* mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount* mnt;
    struct dentry* dentry;
};

struct file {
    struct path f_path;
};

struct mm_struct {
    struct file* exe_file;
};

struct cpumask {
    unsigned long bits[1];
};

struct thread_info {
    unsigned long flags;
    __u32 status; // Only on x86.
    __u32 cpu;
};

struct signal_struct {
    atomic_t live;
};

struct rt_rq {
    int rt_throttled; // Until Linux 6.11, and later only with real-time cgroups.
};

struct rq {
    struct task_struct* curr;
    struct rt_rq rt;
};

struct cfs_rq {
    struct rq* rq;
    int throttle_count;
};

struct sched_entity {
    struct cfs_rq* cfs_rq;
};

struct sched_rt_entity {
    struct rt_rq* rt_rq; // Only with real-time cgroups.
};

struct sched_dl_entity {
    unsigned int dl_throttled : 1;
    unsigned int dl_yielded : 1;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    unsigned int flags;
    int prio;
    unsigned int policy;
    struct sched_entity se;
    struct sched_rt_entity rt;
    struct sched_dl_entity dl;
    struct sched_dl_entity* dl_server; // From Linux 6.8.
    bool throttled;                    // From Linux 6.18.
    unsigned int in_iowait : 1;
    struct signal_struct* signal;
    struct cpumask cpus_mask;
    struct mm_struct* mm;
    int pid;
    int tgid;
    struct task_struct* real_parent;
    struct task_struct* group_leader;
    struct pid* thread_pid;
    const struct cred* real_cred;
    char comm[16];
    struct css_set* cgroups;
    __u64 self_exec_id;
    int softirq_disable_cnt; // Only on PREEMPT_RT.
};

// A thread's registers as it entered the kernel, on x86-64 and on arm64.
struct pt_regs___saved {
    unsigned long di;
    unsigned long si;
    unsigned long cx;
    unsigned long dx;
    unsigned long orig_ax;
    unsigned long ip;
    unsigned long bp;
    unsigned long sp;
    __u64 regs[31];
    __u64 pc;
    __u64 orig_x0;
    __s32 syscallno;
};

struct irqaction {
    struct irqaction* next;
};

struct work_struct {
    void* func;
};

struct timerqueue_node {
    __s64 expires;
};

struct hrtimer_clock_base {
    __s64 offset;
};

struct hrtimer {
    struct timerqueue_node node;
    __s64 _softexpires;
    __u8 is_hard;
    void* function;
    struct hrtimer_clock_base* base;
};

struct hrtimer_sleeper {
    struct task_struct* task;
};

struct timer_list {
    void* function;
};

// The rest are in KVM's modules. Each vendor's vCPU begins with the common one.
struct kvm_vcpu {
    int vcpu_idx;
};

union vmx_exit_reason {
    __u32 full;
};

struct vcpu_vmx {
    union vmx_exit_reason exit_reason;
};

struct vcpu_vt {
    union vmx_exit_reason exit_reason;
};

struct vcpu_vmx___6_16 {
    struct vcpu_vt vt;
};

struct vmcb_control_area {
    __u32 exit_code;
};

struct vmcb {
    struct vmcb_control_area control;
};

struct vcpu_svm {
    struct vmcb* vmcb;
};

#pragma clang attribute pop
