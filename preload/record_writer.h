/* A thread writer is what one thread needs to record: a ring, and the stacks that it has sent. A hook holds its writer
 * from mt_enter to mt_leave. Another hook may start meanwhile on the same thread, from a signal handler or from inside
 * the allocator. That one gets a nested writer, because skipping it would lose frees. */
#pragma once

#include "../sampler/sampler.h"
#include "unwind_walk.h"
#include "wire_tally.h"
#include "wire_young.h"

/* A value that the young table's state never has. It lacks MT_YOUNG_OPEN, so a writer that enters the table with it
 * does not count as using the table. */
#define MT_NO_STATE (UINT64_MAX - MT_YOUNG_OPEN)

/* A writer's part in the young table; see record_young.h. */
struct mt_young_writer {
    const uint64_t *state;
    /* The state in which the writer has found the table open, or MT_NO_STATE. */
    uint64_t open_state;
    struct mt_young_map map;
    /* Changes whenever the tickets that the writer has taken stop being valid. */
    uint64_t stamp;
    /* The cells of the thread's latest block, or 0 if that is not young, and of the block that realloc was given. */
    uint64_t newest, resized;
    /* The next of the writer's book. If it is a book's first, the writer needs a new book. */
    uint64_t next_ticket;
    /* No valid ticket is from a book that was taken before this allocation. */
    uint64_t oldest_ordinal;
    /* The last epoch whose closing the ring has told of. */
    uint64_t closed_epoch;
    /* Counts the large blocks that could not be added quickly. */
    uint32_t sparse_misses;
};

/* The call that has left a tombstone in the young table. */
struct mt_recent_free {
    /* What the cell had before. */
    uint64_t cell;
    /* The call's return address, above a byte with its releaser. */
    uint64_t call;
};
enum { MT_RECENT_FREES = 64 };

/* Counts the releases that have needed a stack, and those among them whose stack had to be walked. */
struct mt_release_counts {
    uint64_t all, cached, transient_in_row;
};

/* The latest mark of a loop; see record_loops.h. */
struct mt_kept_mark {
    bool is_kept;
    enum mt_record type;
    /* How many ends of iterations the collector has not been told of. */
    uint32_t iterations;
    char loop[MT_MAX_NAME_BYTES + 1];
};

struct mt_thread_writer {
    struct mt_ring_writer ring;
    struct mt_young_writer young;
    /* The frame address of the hook that holds the writer, or 0. */
    uintptr_t holder;
    /* The writer is plain while mt_wiped has this stamp. See mt_is_plain. */
    uint64_t plain_stamp;
    /* The ordinal of the latest allocation. It means nothing in a sampled run. */
    uint64_t allocations;
    /* Set to make mt_leave take its slow path, for example by the signal handler that stops threads. */
    bool interrupted;
    /* Set if the hook has made the allocation that --break-at names. */
    bool traps;
    /* Every hook uses the fields above, and the first words of this one. */
    struct mt_stretch stretch;
    struct mt_release_counts releases;
    struct mt_recent_free recent_frees[MT_RECENT_FREES];
    /* The thread that owns the writer. Once it has ended, another may take the writer over. */
    int tid;
    struct mt_thread_writer *nested;
    struct mt_thread_writer *next_in_process;
    /* In a sampled process, this is allocated from the real allocator. It stays with the writer when the owner
     * changes. */
    struct mt_sampler *sampler;
    /* The guarded heap makes this when it first needs it. It too stays with the writer. */
    struct mt_slab_cursor *slab_cursors;
    struct mt_kept_mark mark;
    /* The version of the test case that was the latest when the ring last named its own. */
    uint32_t case_version;
    /* In a thread's outermost writer: the name of the actor for which the thread allocates, or "", and whether the
     * collector has yet to be told. */
    bool actor_is_unsent;
    char actor[MT_MAX_NAME_BYTES + 1];
    /* This is last, because most of its memory is seldom touched. */
    struct mt_unwinder unwinder;
};

/* The calling thread's outermost writer, or NULL. */
MT_EXTERN MT_TLS struct mt_thread_writer *mt_own_writer;

MT_EXTERN MT_TLS struct mt_thread {
    /* How many bytes ahead the next sampled byte is. It is nonzero only once mt_next is valid, and never in exact mode.
     * So start-up, a new thread and exact mode all fail the one test in mt_skips, and need no test of their own. */
    uint64_t budget;
    /* Counted only in a sampled run. In an exact one the collector sees every allocation. */
    uint64_t allocations;
    /* How many calls of __lsan_disable have not been matched by __lsan_enable. */
    unsigned disabled;
    /* Threads are numbered from 1, in the order in which they first take a writer. */
    uint32_t number;
    /* Set when the thread sends itself the stop signal, so that the handler does not take it for libc's. */
    bool signalled_itself;
} mt_thread;

/* Starts the library, or makes a new child a tracked process of its own. It is defined in hook_start.c, and only
 * mt_is_tracking calls it. */
void mt_start(void);
/* Calls mt_start if that is due, and then tells whether this process is tracked. */
bool mt_is_tracking(void);

/* Makes mt_next valid. Unlike mt_is_tracking, it leaves a new child as it is. */
static inline void mt_ensure_started(void) {
    if (mt_unlikely(mt_load(&mt_state.phase) == MT_UNSTARTED))
        mt_is_tracking();
}

struct mt_thread_writer *mt_enter_slowly(uintptr_t holder);
void mt_leave_slowly(struct mt_thread_writer *writer);

/* Holds the thread's outermost writer for the hook that owns `frame`, if it is free. A signal handler may fork at any
 * point, and the child keeps only what a held writer needs. So a check of the generation must follow. */
MT_INLINE struct mt_thread_writer *mt_hold_own_writer(const void *frame) {
    struct mt_thread_writer *writer = mt_own_writer;
    if (mt_unlikely(!writer || writer->holder))
        return NULL;
    writer->holder = (uintptr_t)frame;
    mt_signal_fence();
    return writer;
}

/* Most runs are plain: exact, under libc's allocator, with blocks cleared to 0, no test cases, no rerun and no failure
 * to inject. Each allocation hook has a second copy of its code for those, whose fast path tests for none of that. A
 * function with the parameter is_plain is inlined into both copies. This check includes those of the generation and of
 * the stack era. */
MT_INLINE bool mt_is_plain(const struct mt_thread_writer *writer) {
    return mt_likely(writer && writer->plain_stamp == mt_load(&mt_wiped.stamp));
}

/* Decides anew whether a writer is plain. */
void mt_review_plainness(struct mt_thread_writer *writer);

/* Checks the generation of what mt_hold_own_writer has returned. If that is stale, it lets it go. */
MT_INLINE bool mt_may_use(struct mt_thread_writer *held) {
    if (mt_unlikely(!held))
        return false;
    if (mt_likely(held->ring.generation == mt_wiped.generation))
        return true;
    held->holder = 0;
    return false;
}

/* The rest of mt_enter, for what mt_hold_own_writer has returned. */
MT_INLINE struct mt_thread_writer *mt_finish_entering(struct mt_thread_writer *held, const void *frame) {
    return mt_may_use(held) ? held : mt_enter_slowly((uintptr_t)frame);
}

/* Takes a writer for the hook that owns `frame`. Returns NULL if the process is not tracked. It starts the library if
 * necessary, so mt_next is valid afterwards either way. */
MT_INLINE struct mt_thread_writer *mt_enter(const void *frame) {
    return mt_finish_entering(mt_hold_own_writer(frame), frame);
}

MT_INLINE void mt_leave(struct mt_thread_writer *writer) {
    mt_signal_fence();
    writer->holder = 0;
    mt_signal_fence();
    if (mt_unlikely(writer->interrupted))
        mt_leave_slowly(writer);
}

/* Tells the collector which thread is writing, for which actor, and how many allocations it has made. A sampled run
 * does this before each record that depends on it, because any record may be dropped. Returns false if this one was. */
bool mt_send_thread(struct mt_thread_writer *writer, uint64_t allocations);
bool mt_send_actor(struct mt_thread_writer *writer);

/* Gives the calling thread the process's first writer, on the ring of mt_state.slot. */
bool mt_open_first_writer(void);
/* In a new child, returns the last sequence number that the parent had used. */
uint64_t mt_inherited_sequence(void);
/* In a new child, disconnects every writer from the parent's rings. */
void mt_disown_writers(void);

/* Each of these takes a writer, writes one record and lets the writer go. They do nothing in an untracked process. */
void mt_send_value(enum mt_record type, uint64_t value);
void mt_send_words(enum mt_record type, uint64_t value, uint64_t first, uint64_t second);
/* Tells the collector about a change to one of the program's own mappings. */
void mt_send_mapping(const void *start, size_t bytes, enum mt_mapping change);
