/* Sequence numbers put the records of a process's rings in one order.
 *
 * With one thread writer, they are a private count. With more, they come from one shared counter. A number begins a
 * run: what the writer publishes next needs no number of its own, for as long as the run lasts. There are two rules
 * for that, and a process starts under the first.
 *
 * - A run lasts until another writer takes a number. The order is then the true one, and so the peak is exact. A thread
 *   that has the heap to itself only reads the counter.
 * - Once threads have contended for the counter, runs overlap, and no writer reads it during one. The collector takes
 *   the runs one after another, so each may move the heap's size only within its share of MT_MAX_PEAK_ERROR. A
 *   barrier, which is any record that is not about one block, ends every run.
 *
 * Under --accesses, sequence numbers are also times, by which the collector places its samples among the records. The
 * count then jumps forward to CLOCK_MONOTONIC at every record except a small allocation, which halves the cost of the
 * clock. Such a block seems to exist a little early, but never before the previous block at its address was freed. The
 * order still depends on the count alone. */
#pragma once

#include "sys_clock.h"
#include "wire_state.h"

enum { MT_MAX_PEAK_ERROR = 1 << 20, MT_MIN_TIMED_BYTES = 1024 };

struct mt_sequencer {
    uint64_t last;
    /* The run lasts while this word has this value. */
    const uint64_t *watched;
    uint64_t seen;
    /* It also ends before level, which follows the heap's size, would leave the range from 0 to max_level. */
    uint64_t level, max_level;
    struct mt_clock clock;
};

/* The kernel zeroes this in the child of a fork. */
MT_EXTERN struct __attribute__((aligned(MT_MAX_PAGE_SIZE))) mt_sequence {
    /* How many writers there are beside the first. */
    uint32_t more_writers;
    bool runs_overlap;
    /* Changes when a writer is added, and at each barrier while runs overlap. */
    uint64_t era;
    __attribute__((aligned(128))) uint64_t counter;
    /* Contention is measured by how often the counter passes from one writer to another, over a window of such turns.
     */
    uint64_t turns, window_ns;
} mt_sequence;

void mt_prepare_sequence(void);
void mt_open_sequencer(struct mt_sequencer *sequencer);
/* Call this before any writer but the first writes its first record. */
void mt_share_sequence(void);

uint64_t mt_take_sequence_slowly(struct mt_sequencer *sequencer, bool reads_clock);

/* Returns a number that is greater than all that any writer has taken, and begins a run. */
MT_INLINE uint64_t mt_take_sequence(struct mt_sequencer *sequencer, bool reads_clock) {
    if (mt_likely(!mt_load(&mt_sequence.era) && !mt_state.config.timed_sequence))
        return sequencer->last + 1;
    return mt_take_sequence_slowly(sequencer, reads_clock);
}

/* Like mt_take_sequence, but whatever any writer publishes afterwards comes later. */
uint64_t mt_barrier_sequence(struct mt_sequencer *sequencer);

/* Tells whether the run may go on with something that changes the heap's size by so many bytes. */
MT_INLINE bool mt_run_lasts(const struct mt_sequencer *sequencer, int64_t bytes) {
    return __atomic_load_n(sequencer->watched, __ATOMIC_RELAXED) == sequencer->seen &&
           sequencer->level + (uint64_t)bytes <= sequencer->max_level;
}

/* A change that is too large even for a new run gets that run to itself. */
MT_INLINE void mt_end_run_unless_it_fits(struct mt_sequencer *sequencer, int64_t bytes) {
    if (sequencer->level + (uint64_t)bytes > sequencer->max_level)
        sequencer->seen = UINT64_MAX;
}

MT_INLINE bool mt_is_run_exact(const struct mt_sequencer *sequencer) {
    return sequencer->max_level == UINT64_MAX;
}

/* Returns the number for a record that only has to follow the ring's earlier ones, and every barrier. */
MT_INLINE uint64_t mt_run_sequence(struct mt_sequencer *sequencer) {
    return mt_likely(mt_run_lasts(sequencer, 0)) ? sequencer->last : mt_take_sequence_slowly(sequencer, false);
}
