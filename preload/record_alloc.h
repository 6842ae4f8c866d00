/* The records of an allocation and of a free. hook_alloc.c puts them around the calls to the real allocator. */
#pragma once

#include "record_sampled.h"
#include "record_writer.h"

/* In a sampled run, decides whether to record an allocation. If so, it first writes the records that must precede
 * it. */
bool mt_picks(struct mt_thread_writer *writer, size_t size);

/* Returns the stack of the hook's caller, and sends it unless the collector has it. Returns NULL if it was dropped. */
MT_INLINE struct mt_stack *mt_find_stack(struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    struct mt_stack *stack = mt_known_stack(&writer->unwinder, hook);
    return mt_likely(stack) ? stack : mt_send_stack(&writer->unwinder, &writer->ring, hook);
}

bool mt_count_allocation_slowly(struct mt_thread_writer *writer, const struct mt_stack *stack);

/* Counts an allocation, and makes mt_leave raise SIGTRAP if --break-at names it. Returns whether the collector of a
 * rerun may want the block. */
MT_INLINE bool mt_count_allocation(struct mt_thread_writer *writer, const struct mt_stack *stack) {
    writer->allocations++;
    return mt_unlikely(mt_state.config.counts_allocations) && mt_count_allocation_slowly(writer, stack);
}

/* Tells whether the writer's latest block, whose stack has this signature, is one that the collector has described. */
MT_INLINE bool mt_matches_wanted(const struct mt_wanted *wanted, const struct mt_thread_writer *writer,
                                 uint64_t signature) {
    return mt_load(&wanted->is_open) && wanted->signature == signature &&
           writer->allocations >= wanted->first_ordinal && writer->allocations <= wanted->last_ordinal &&
           (!wanted->thread || wanted->thread == mt_thread.number);
}

/* Writes the record of a block that is given as mt_disguise returns it, and returns the block itself. */
void *mt_record_allocation(struct mt_thread_writer *writer, const struct mt_stack *stack, void *disguised, size_t size,
                           enum mt_function function);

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
                         mt_take_sequence(&writer->ring.sequencer, true));
    return true;
}

/* Completes a MT_RECORD_REALLOC_FREE after which the allocator returned no block. If it failed, the old block is still
 * live. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed);
