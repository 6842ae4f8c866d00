/* The set of live blocks that were sampled, by which free tells which calls to record. It takes no lock. */
#pragma once

#include "wire_ring.h"

enum { MT_FILTER_SIZE = 1 << 16 };

/* A counting filter in front of the set: each cell says how many members hash to it. A cell that reaches 255 stays
 * there. */
MT_EXTERN uint8_t mt_filter[MT_FILTER_SIZE];

/* Neighbouring blocks tend to be freed together, so they hash to the same cache line of the filter. */
MT_INLINE uint8_t *mt_filter_cell(const void *block) {
    return &mt_filter[(uint16_t)((uintptr_t)block >> 6 ^ (uintptr_t)block >> 22)];
}

bool mt_prepare_sampled_set(uint64_t interval);
/* Call this before recording the block's allocation. Returns false if the set is out of memory. */
bool mt_add_sampled(const void *block);
bool mt_is_sampled(const void *block);
/* Removes a block without writing a record. The caller writes its own. */
void mt_forget_sampled(const void *block);
/* Removes a block, and writes a record with the given type and release word. If the ring is full, it returns false and
 * keeps the free as pending. Dropping it would leave the collector with a block that is not live. */
bool mt_release_sampled(struct mt_ring_writer *ring, const void *block, enum mt_record type, uint64_t word);
/* Writes as many pending frees as there is room for. Returns whether that was all of them. */
bool mt_flush_pending_frees(struct mt_ring_writer *ring);
