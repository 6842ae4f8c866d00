/* Records an allocation or a free: in the young table if the block can be there, and otherwise in the ring.
 * hook_alloc.c does this around the calls to the real allocator. */
#pragma once

#include "record_sampled.h"
#include "record_young.h"

/* In a sampled run, decides whether to record an allocation. If so, it first writes the records that must precede
 * it. */
bool mt_picks(struct mt_thread_writer *writer, size_t size);

/* Returns the stack of the hook's caller, and sends it unless the collector has it. Returns NULL if it was dropped. */
MT_INLINE struct mt_stack *mt_find_stack(struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    struct mt_stack *stack = mt_known_stack(&writer->unwinder, hook);
    if (mt_likely(stack))
        return stack;
    mt_end_stretch(&writer->stretch, &writer->ring);
    return mt_send_stack(&writer->unwinder, &writer->ring, hook);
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

/* Records a block that is given as mt_disguise returns it, and returns the block itself. */
void *mt_record_allocation_slowly(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                                  enum mt_function function);

/* Returns the block, so that the caller need not keep its address across a call. */
MT_INLINE void *mt_record_allocation(struct mt_thread_writer *writer, struct mt_stack *stack, void *block, size_t size,
                                     enum mt_function function) {
    uint64_t *cell = mt_ready_cell(writer, stack, block, size, function);
    return mt_likely(cell) ? mt_fill_cell(writer, cell, stack, block, size)
                           : mt_record_allocation_slowly(writer, stack, mt_disguise(block), size, function);
}

bool mt_record_release_slowly(struct mt_thread_writer *writer, void *block, enum mt_record type, uintptr_t caller);

/* Records the end of a block, as MT_RECORD_FREE or MT_RECORD_REALLOC_FREE would. Returns false if it did not. */
MT_INLINE bool mt_record_release(struct mt_thread_writer *writer, void *block, enum mt_record type,
                                 const struct mt_frame_link *hook) {
    return mt_end_young_block_quickly(writer, block, type) ||
           mt_record_release_slowly(writer, block, type, hook->return_address);
}

/* Follows the release of a block by a realloc that then returned no block. If it failed, the old one is still live. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed);

/* Call this when a realloc has recorded its outcome. */
MT_INLINE void mt_end_realloc(struct mt_thread_writer *writer) {
    mt_store(&writer->ring.control->is_resizing, false);
}
