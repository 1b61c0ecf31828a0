/* SPDX-License-Identifier: CC0-1.0
 *
 * Marks the cycles of a loop that spins, so that Core Shield can hold it to a deadline.
 *
 *     struct core_shield_loop* loop = core_shield_open("orders");
 *     for (;;) {
 *         spin_until_there_is_work();
 *         core_shield_begin(loop);
 *         work();
 *         core_shield_end(loop);
 *     }
 *
 * A mark makes no system call. While nobody watches, it tests one word. While somebody does, it
 * also reads the clock. This file needs C99 or C++, with GCC or Clang, and no library but libc.
 */
#ifndef CORE_SHIELD_MARKS_H
#define CORE_SHIELD_MARKS_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The name of the memory file by which Core Shield finds a loop. It tells the layout below. */
#define CORE_SHIELD_MARKS_FILE "core-shield-marks-1"
/* Core Shield sets this for a command that it starts, so that its first cycles count too. */
#define CORE_SHIELD_DEADLINE_VARIABLE "CORE_SHIELD_DEADLINE_NS"

#define CORE_SHIELD_RING_SIZE 1024
#define CORE_SHIELD_LEASE_NS 5000000000ULL

/* Times are on CLOCK_MONOTONIC. */
struct core_shield_cycle {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct core_shield_loop {
    /* Written by the watcher. The loop goes quiet by itself once the lease has run out. */
    uint64_t deadline_ns;
    uint64_t lease_end_ns;
    uint32_t tid;
    char name[44];
    /* Written by the loop. */
    uint64_t start_ns;
    uint64_t cycles;
    uint64_t worst_ns;
    uint64_t missed;
    struct core_shield_cycle misses[CORE_SHIELD_RING_SIZE];
};

#define CORE_SHIELD_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define CORE_SHIELD_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

static inline uint64_t core_shield_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec * 1000000000U) + (uint64_t)now.tv_nsec;
}

/* Call it once, in the loop's own thread, before the loop. It does make system calls, and keeps one
 * descriptor open. If they fail, it returns a loop that nobody can watch, and never NULL. */
static inline struct core_shield_loop* core_shield_open(const char* name) {
    enum { cloexec_and_sealing = 3, add_seals = 1033, no_shrinking = 2 }; /* Need no _GNU_SOURCE. */
    static struct core_shield_loop unwatched;
    const long size = (long)sizeof(unwatched);
    const int file = (int)syscall(SYS_memfd_create, CORE_SHIELD_MARKS_FILE, cloexec_and_sealing);
    void* memory = MAP_FAILED;
    if (file >= 0 && ftruncate(file, size) == 0 &&
        syscall(SYS_fcntl, file, add_seals, no_shrinking) == 0) {
        memory =
            mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    }
    if (memory == MAP_FAILED) {
        close(file);
        return &unwatched;
    }
    struct core_shield_loop* loop = (struct core_shield_loop*)memory;
    for (size_t at = 0; name[at] != 0 && at + 1 < sizeof(loop->name); at++) {
        loop->name[at] = name[at];
    }
    const char* deadline =
        getenv(CORE_SHIELD_DEADLINE_VARIABLE); /* NOLINT(concurrency-mt-unsafe) */
    loop->lease_end_ns = core_shield_now() + CORE_SHIELD_LEASE_NS;
    loop->deadline_ns = deadline != NULL ? strtoull(deadline, NULL, 10) : 0;
    CORE_SHIELD_STORE(loop->tid, (uint32_t)syscall(SYS_gettid));
    return loop;
}

static inline void core_shield_begin(struct core_shield_loop* loop) {
    if (__builtin_expect(CORE_SHIELD_LOAD(loop->deadline_ns) != 0, 0)) {
        CORE_SHIELD_STORE(loop->start_ns, core_shield_now());
    }
}

/* For a cycle that should have begun at `due_ns`, such as the next of a fixed period. A delay while
 * the loop was spinning then counts too. */
static inline void core_shield_begin_at(struct core_shield_loop* loop, uint64_t due_ns) {
    if (__builtin_expect(CORE_SHIELD_LOAD(loop->deadline_ns) != 0, 0)) {
        CORE_SHIELD_STORE(loop->start_ns, due_ns);
    }
}

static inline void core_shield_end(struct core_shield_loop* loop) {
    const uint64_t start_ns = CORE_SHIELD_LOAD(loop->start_ns);
    if (__builtin_expect(start_ns == 0, 1)) {
        return;
    }
    const uint64_t end_ns = core_shield_now();
    const uint64_t length_ns = end_ns > start_ns ? end_ns - start_ns : 0;
    const uint64_t deadline_ns = CORE_SHIELD_LOAD(loop->deadline_ns);
    CORE_SHIELD_STORE(loop->start_ns, 0);
    if (deadline_ns != 0 && length_ns > deadline_ns) {
        struct core_shield_cycle* miss = &loop->misses[loop->missed % CORE_SHIELD_RING_SIZE];
        miss->start_ns = start_ns;
        miss->end_ns = end_ns;
        CORE_SHIELD_STORE(loop->missed, loop->missed + 1);
    }
    if (length_ns > CORE_SHIELD_LOAD(loop->worst_ns)) {
        CORE_SHIELD_STORE(loop->worst_ns, length_ns);
    }
    CORE_SHIELD_STORE(loop->cycles, loop->cycles + 1);
    if (end_ns > CORE_SHIELD_LOAD(loop->lease_end_ns)) {
        CORE_SHIELD_STORE(loop->deadline_ns, 0);
    }
}

#endif
