/* Stamps order the records of a process's rings.
 *
 * With one lane, a stamp is a private count. With more, each comes from one shared counter, which gives the true order
 * and so the exact peak. But threads that do little else than allocate fight over that counter's cache line. A lane
 * that has been fighting for a long time therefore takes its stamps a batch at a time, under two rules:
 *
 * - Each stretch of addresses remembers the latest batch that touched it, and no earlier one may touch it again. So the
 *   uses of one address stay in order.
 * - A batch expires once the counter is MT_STAMP_SLACK ahead. A large allocation, and any record that is not about one
 *   block, moves the counter that far. So only small allocations are ever passed, and only by that many.
 *
 * Under --accesses, stamps are also times, by which the collector places its samples among the records. The count then
 * jumps forward to CLOCK_MONOTONIC at every record but a small allocation, which halves the cost of the clock: such a
 * block seems to have been there a little early, but never before the last one at its address was freed. The order
 * still rests on the count alone, and no batches are taken. */
#pragma once

#include "sys.h"
#include "sys_clock.h"

#pragma GCC visibility push(hidden)

enum { MT_SEQUENCE_SLACK = 1024, MT_MIN_BARRIER_BYTES = 1024, MT_STRIPES = 256 };

struct mt_sequencer {
    uint64_t last;
    /* The last stamp of the present batch. */
    uint64_t batch_end;
    /* When and where the present window began, and how many stamps the lane has taken in it. */
    uint64_t window_ns, window_counter;
    uint32_t taken;
    bool hot;
    struct mt_clock clock;
};

/* A fork wipes this, like mt_hot. */
extern struct __attribute__((aligned(MT_PAGE))) mt_sequence {
    union {
        /* Set once there is a second lane, and by the first record if stamps are times. */
        struct {
            bool shared, timed;
        };
        uint16_t shared_or_timed;
    };
    /* Set once any lane has taken a batch. */
    bool batching;
    uint32_t forks_under_way;
    __attribute__((aligned(128))) uint64_t counter;
    __attribute__((aligned(128))) struct { __attribute__((aligned(64))) uint64_t batch_end; } stripes[MT_STRIPES];
} mt_sequence;

MT_INLINE uint64_t *mt_stripe_of(uintptr_t address) {
    return &mt_sequence.stripes[(address >> 18) * 0x9e3779b97f4a7c15ULL >> 56].batch_end;
}

void mt_prepare_sequence(void);
/* Call before a second lane writes its first record. */
void mt_share_sequence(void);
/* While a fork is under way no batches are taken, so that one stamp divides what the child inherits from the rest. */
void mt_suspend_batches(void);
void mt_resume_batches(void);

uint64_t mt_shared_sequence(struct mt_sequencer *sequencer, uintptr_t address);
uint64_t mt_timed_sequence(struct mt_sequencer *sequencer, bool reads_clock);
/* Returns a stamp that sorts after all that any lane has used, and before all that any will use. */
uint64_t mt_barrier_sequence(struct mt_sequencer *sequencer);

/* Returns the stamp for the free of a block, or for the allocation of one of that size. */
MT_INLINE uint64_t mt_block_sequence(struct mt_sequencer *sequencer, uintptr_t address, size_t size) {
    if (mt_likely(!__atomic_load_n(&mt_sequence.shared_or_timed, __ATOMIC_RELAXED)))
        return sequencer->last + 1;
    if (mt_unlikely(mt_sequence.timed))
        return mt_timed_sequence(sequencer, size == 0 || size >= MT_MIN_BARRIER_BYTES);
    if (mt_unlikely(size >= MT_MIN_BARRIER_BYTES) && mt_load(&mt_sequence.batching))
        return mt_barrier_sequence(sequencer);
    uint64_t end = sequencer->batch_end;
    if (sequencer->last < end && mt_load(mt_stripe_of(address)) == end &&
        mt_load(&mt_sequence.counter) - end < MT_SEQUENCE_SLACK)
        return sequencer->last + 1;
    return mt_shared_sequence(sequencer, address);
}

#pragma GCC visibility pop
