/* The set of live blocks that were sampled, so that free can tell which calls to record. It takes no lock. */
#pragma once

#include "wire_ring.h"

#pragma GCC visibility push(hidden)

enum { MT_FILTER_SIZE = 1 << 16 };

/* How many members of the set hash to each cell. A cell that reaches 255 stays there. */
extern uint8_t mt_filter[MT_FILTER_SIZE];

/* Neighbouring blocks share a cache line of the filter, as they tend to be freed together. */
MT_INLINE uint8_t *mt_filter_cell(const void *block) {
    return &mt_filter[(uint16_t)((uintptr_t)block >> 6 ^ (uintptr_t)block >> 22)];
}

bool mt_prepare_sampled_set(uint64_t interval);
/* Call before recording the block's allocation. Returns false if there is no memory to remember it in. */
bool mt_add_sampled(const void *block);
bool mt_is_sampled(const void *block);
/* For a block whose end the caller reports. */
void mt_forget_sampled(const void *block);
/* Takes a member out of the set with a record of the given type. If the ring is full the record stays owed, so that
 * the collector is left with no phantom block, and the result is false. */
bool mt_release_sampled(struct mt_ring_writer *ring, const void *block, enum mt_record type);
/* Writes the frees that are owed, as far as there is room. Returns whether that was all of them. */
bool mt_flush_pending_frees(struct mt_ring_writer *ring);

#pragma GCC visibility pop
