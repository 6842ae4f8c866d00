/* The records of an allocation and of a free. hook_alloc.c puts them around the calls to the real allocator. */
#pragma once

#include "record_sampled.h"
#include "record_writer.h"

/* In a sampled run, decides whether to record an allocation. If so, it first writes the records that must precede
 * it. */
bool mt_picks(struct mt_thread_writer *writer, size_t size);

bool mt_count_allocation_slowly(struct mt_thread_writer *writer, uint32_t bits);

/* Counts the allocation of a block if the run needs that, and makes mt_leave raise SIGTRAP if --break-at names it.
 * Returns whether the collector of a rerun may want the block. */
MT_INLINE bool mt_count_allocation(struct mt_thread_writer *writer, struct mt_draft draft, const void *block) {
    return mt_unlikely(mt_state.config.counts_allocations) && block && mt_count_allocation_slowly(writer, draft.bits);
}

/* Tells whether the writer's latest block, whose stack has this signature, is one that the collector has described. */
MT_INLINE bool mt_matches_wanted(const struct mt_wanted *wanted, const struct mt_thread_writer *writer,
                                 uint64_t signature) {
    return mt_load(&wanted->is_open) && wanted->signature == signature &&
           writer->allocations >= wanted->first_ordinal && writer->allocations <= wanted->last_ordinal &&
           (!wanted->thread || wanted->thread == mt_thread.number);
}

/* Completes a draft. The block is NULL if the allocation failed. */
MT_INLINE void mt_publish_allocation(struct mt_thread_writer *writer, struct mt_draft draft, void *block, size_t size,
                                     enum mt_function function) {
    draft.record[2] =
        size << MT_SIZE_SHIFT | (mt_thread.disabled ? MT_IGNORED : 0) | function << MT_FUNCTION_SHIFT | draft.bits;
    mt_publish_sequenced(&writer->ring, draft.record, MT_RECORD_ALLOC, draft.words, (uintptr_t)block,
                         mt_block_sequence(&writer->ring.sequencer, (uintptr_t)block, size));
}

bool mt_record_sampled_release(struct mt_thread_writer *writer, void *block, enum mt_record type);

/* Records the end of a block as MT_RECORD_FREE or MT_RECORD_REALLOC_FREE. Returns whether a record was written. */
MT_INLINE bool mt_record_release(struct mt_thread_writer *writer, void *block, enum mt_record type,
                                 const struct mt_frame_link *hook) {
    if (mt_unlikely(mt_state.sampled))
        return mt_record_sampled_release(writer, block, type);
    uint64_t *record = mt_reserve(&writer->ring, 3);
    if (mt_unlikely(!record))
        return false;
    uintptr_t caller = hook->return_address;
    size_t words = 2 + (caller != writer->last_caller);
    writer->last_caller = record[2] = caller;
    mt_publish_sequenced(&writer->ring, record, type, words, (uintptr_t)block,
                         mt_block_sequence(&writer->ring.sequencer, (uintptr_t)block, 0));
    return true;
}

/* Completes a MT_RECORD_REALLOC_FREE after which the allocator returned no block. If it failed, the old block is still
 * live. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed);
