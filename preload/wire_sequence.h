/* Sequence numbers put the records of a process's rings in one order.
 *
 * With one thread writer, they are a private count. With more, each comes from one shared counter, which gives the true
 * order and so the exact peak. But threads that do little else than allocate contend for that counter's cache line. A
 * writer that has been contending for a long time therefore takes its numbers in batches, under two rules:
 *
 * - Addresses are hashed into stripes. Each stripe remembers the latest batch that touched it, and no earlier batch may
 *   touch it again. So the uses of one address stay in order.
 * - A batch expires once the counter is MT_SEQUENCE_SLACK ahead of it. A large allocation, and any record that is not
 *   about one block, is a barrier: it moves the counter that far. So only small allocations can be out of order, and
 *   only by that many places.
 *
 * Under --accesses, sequence numbers are also times, by which the collector places its samples among the records. The
 * count then jumps forward to CLOCK_MONOTONIC at every record except a small allocation, which halves the cost of the
 * clock. Such a block seems to exist a little early, but never before the previous block at its address was freed. The
 * order still depends on the count alone, and no batches are taken. */
#pragma once

#include "sys.h"
#include "sys_clock.h"

enum { MT_SEQUENCE_SLACK = 1024, MT_MIN_BARRIER_BYTES = 1024, MT_STRIPES = 256 };

struct mt_sequencer {
    uint64_t last;
    /* The last number of the current batch. */
    uint64_t batch_end;
    /* Contention is measured in windows. These are the time and the shared counter at the start of the current one, and
     * how many numbers this writer has taken in it. */
    uint64_t window_ns, window_counter;
    uint32_t taken;
    bool contended;
    struct mt_clock clock;
};

/* The kernel zeroes this in the child of a fork. */
MT_EXTERN struct __attribute__((aligned(MT_MAX_PAGE_SIZE))) mt_sequence {
    union {
        /* shared is set once there is a second writer. timed is set by the first record if sequence numbers are
         * times. */
        struct {
            bool shared, timed;
        };
        uint16_t shared_or_timed;
    };
    /* Set once any writer has taken a batch. */
    bool batching;
    uint32_t forks_under_way;
    __attribute__((aligned(128))) uint64_t counter;
    __attribute__((aligned(128))) struct { __attribute__((aligned(64))) uint64_t batch_end; } stripes[MT_STRIPES];
} mt_sequence;

MT_INLINE uint64_t *mt_stripe_of(uintptr_t address) {
    return &mt_sequence.stripes[(address >> 18) * 0x9e3779b97f4a7c15ULL >> 56].batch_end;
}

void mt_prepare_sequence(void);
/* Call this before a second writer writes its first record. */
void mt_share_sequence(void);
/* No batches are taken during a fork, so that one sequence number separates the records that the child inherits from
 * the rest. */
void mt_suspend_batches(void);
void mt_resume_batches(void);

uint64_t mt_shared_sequence(struct mt_sequencer *sequencer, uintptr_t address);
uint64_t mt_timed_sequence(struct mt_sequencer *sequencer, bool reads_clock);
/* Returns a number that is greater than all that any writer has used, and less than all that any will use. */
uint64_t mt_barrier_sequence(struct mt_sequencer *sequencer);

/* Returns the number for the allocation of a block of this size, or for its free if the size is 0. */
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
