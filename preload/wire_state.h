/* Whether this process is tracked, and what it shares with its collector. */
#pragma once

#include "sys.h"

enum mt_phase { MT_UNSTARTED, MT_STARTING, MT_TRACKING, MT_OFF };

MT_EXTERN struct mt_tracking_state {
    enum mt_phase phase;
    /* Whether this is a sampled run, as opposed to an exact one. */
    bool sampled;
    /* Set once allocations may belong to test cases. */
    bool follows_cases;
    int pid;
    /* The process that this one is a fork of, or 0. */
    int forked_from;
    /* The byte with which new blocks are cleared. It is 0 unless the user has asked libc for garbage, which their tests
     * may count on. */
    unsigned char fill;
    /* Identifies this process among all that share its region. It also appears in mt_process.new_children. */
    uint32_t generation;
    /* Odd while threads are to park for a scan. Parked threads sleep on it. */
    uint32_t stop_round;
    /* The first slot of this process, and the control words in it. */
    struct mt_slot *slot;
    struct mt_process *process;
    const struct mt_heartbeat *heartbeat;
    /* The code whose frees need more than a record. It is the loader, or all memory once a rerun follows a block. */
    struct mt_range noticed_callers;
    /* The guarded heap. Its count is kept only in the process's control words. */
    struct mt_guards guards;
    /* The collector's settings, as it sent them. A fork changes seed and must_wait. */
    struct mt_welcome config;
} mt_state;

enum { MT_GENERATION_FORKED = 0, MT_GENERATION_OFF = UINT32_MAX };

/* The kernel zeroes this page in the child of any fork, even one made by a raw system call. */
MT_EXTERN struct __attribute__((aligned(MT_MAX_PAGE_SIZE))) mt_wiped {
    union {
        struct {
            /* Equal to mt_state.generation while tracking, or else one of the two values above. A thread writer may be
             * used only if it has the same generation. */
            uint32_t generation;
            /* Counts the times that every cached stack has become invalid, as it does when a module is unloaded.
             * A new era also ends every writer's plainness, and nothing else does while tracking goes on. */
            uint32_t stack_era;
        };
        /* Both of those, for one comparison. */
        uint64_t stamp;
    };
    /* Set at the first recorded allocation. */
    bool allocated;
    /* Set once the program has reported an object of a pool. */
    bool has_pools;
    /* Set once the program has named an actor, or a thread has had a nested writer. */
    bool writers_share_accounts;
    /* Numbers the samplers, so that each gets a seed of its own. */
    uint32_t seeded_threads;
    /* Counts the threads that have had a writer. */
    uint32_t threads;
} mt_wiped;

/* free takes its slow path whenever its caller is in [start, start + span). In a sampled process that range is the
 * loader, whose frees reveal unloads. In an untracked process it is empty, and otherwise it is all memory. */
MT_EXTERN struct mt_slow_callers { uintptr_t start, span; } mt_slow_callers;

static inline bool mt_is_on(void) {
    return mt_load(&mt_state.phase) == MT_TRACKING;
}

/* Tells whether this is a forked child that still has its parent's state. */
static inline bool mt_is_new_child(void) {
    return mt_load(&mt_wiped.generation) == MT_GENERATION_FORKED;
}

/* Tells whether this is the tracked process itself, and not a child that shares its memory or has just copied it. */
static inline bool mt_is_tracked_process(void) {
    return mt_is_on() && !mt_is_new_child() && mt_getpid() == mt_state.pid;
}

static inline void mt_raise_flag(enum mt_flag flag) {
    if (!(mt_load(&mt_state.process->flags) & flag))
        __atomic_fetch_or(&mt_state.process->flags, flag, __ATOMIC_SEQ_CST);
}

/* From now on, allocations may belong to test cases. */
void mt_begin_following_cases(void);

/* Turns tracking off for good. Returns whether it was on. */
bool mt_turn_off(void);
/* Turns tracking off, and says why: to the collector with the flag, and to the user in one line. */
void mt_give_up(enum mt_flag flag, const char *reason);

/* Wakes the collector's thread that reads this process. */
void mt_ring_doorbell(struct mt_process *process);

/* The state of one wait for the collector. It starts zeroed, and is passed to mt_await in a loop. */
struct mt_wait {
    /* The last heartbeat seen, when that was, and for how long it has not changed. */
    uint32_t heartbeat;
    uint64_t last_ns, silent_ns;
    /* If set, no sleep lasts much beyond it. */
    uint64_t deadline_ns;
};

/* Sleeps briefly while *word equals expected. If the collector is dead or stopped, turns tracking off and returns
 * false. */
bool mt_await(struct mt_wait *wait, uint32_t *word, uint32_t expected);
/* Turns tracking off if the collector has ended or has dismissed this process. Returns whether tracking is on. */
bool mt_check_collector(void);

/* Tells whether an allocation may be made to fail in this run, or this is the plain run of a sweep. */
MT_INLINE bool mt_injects_failures(void) {
    return mt_unlikely(mt_state.config.injection.mode != MT_INJECT_NOTHING);
}
