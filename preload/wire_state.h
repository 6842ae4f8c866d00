/* Whether this process is tracked, and what it shares with its collector. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

enum mt_phase { MT_UNSTARTED, MT_STARTING, MT_TRACKING, MT_OFF };

extern struct mt_tracking_state {
    enum mt_phase phase;
    bool sampled;
    int pid;
    /* The process that this one is a fork of, or 0. */
    int forked_from;
    /* The byte that clears new blocks: 0, or what MALLOC_PERTURB_ asks for. */
    unsigned char fill;
    /* Names this process within its family, also in mt_process.new_children. */
    uint32_t generation;
    struct mt_slot *slot;
    struct mt_process *process;
    const struct mt_heartbeat *heartbeat;
    struct mt_welcome config;
} mt_state;

enum { MT_GENERATION_FORKED = 0, MT_GENERATION_OFF = UINT32_MAX };

/* The kernel zeroes this page in the child of any fork, even one made by a raw system call. */
extern struct __attribute__((aligned(MT_PAGE))) mt_wiped {
    /* mt_state.generation while tracking. A lane is usable only if it has the same. */
    uint32_t generation;
    /* Set at the first recorded allocation. */
    bool allocated;
    /* Numbers the samplers, so that each gets a seed of its own. */
    uint32_t seeded_threads;
    /* Counts the threads that have had a lane. */
    uint32_t threads;
    /* Counts unloaded modules, each of which spoils every remembered stack. */
    uint32_t unloads;
} mt_wiped;

/* free goes straight to the allocator only when called from outside [start, start + span). That is the loader in a
 * sampled process, nothing in an untracked one, and otherwise everything. */
extern struct mt_slow_callers { uintptr_t start, span; } mt_slow_callers;

static inline void mt_raise_flag(enum mt_flag flag) {
    if (!(mt_load(&mt_state.process->flags) & flag))
        __atomic_fetch_or(&mt_state.process->flags, flag, __ATOMIC_SEQ_CST);
}

/* Turns tracking off for good. Returns whether it was on. */
bool mt_turn_off(void);
/* The same, and tells the collector why, and the user in one line. */
void mt_give_up(enum mt_flag flag, const char *reason);

void mt_ring_doorbell(struct mt_process *process);

/* Every wait for the collector is a loop around mt_await with one of these, zeroed at first. */
struct mt_wait {
    uint32_t heartbeat;
    uint64_t last_ns, silent_ns;
    /* If set, no sleep lasts much beyond it. */
    uint64_t deadline_ns;
};

/* Sleeps for a moment while *word is expected. Returns false, with tracking off, if the collector is dead or stopped.
 */
bool mt_await(struct mt_wait *wait, uint32_t *word, uint32_t expected);
/* Returns false, with tracking off, if the collector has ended. */
bool mt_check_collector(void);

enum { MT_TIMEOUT_MS = 5000 };

#pragma GCC visibility pop
