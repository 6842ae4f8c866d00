/* Records an allocation: in the young table if the block can be there, and otherwise in the ring.
 * hook_alloc.c does this around the calls to the real allocator. */
#pragma once

#include "record_sampled.h"
#include "record_young.h"

/* In a sampled run, decides whether to record an allocation. If so, it first writes the records that must precede
 * it. */
bool mt_picks(struct mt_thread_writer *writer, size_t size);

/* Sends the stack of the hook's caller, which is not in the cache. Returns NULL if it was dropped. */
struct mt_stack *mt_record_stack(struct mt_thread_writer *writer, const struct mt_frame_link *hook);

bool mt_watch_counted_allocation(struct mt_thread_writer *writer, const struct mt_stack *stack);

/* Makes mt_leave raise SIGTRAP if --break-at names the writer's latest allocation. Returns whether the collector of a
 * rerun may want the block. */
MT_INLINE bool mt_watch_allocation(struct mt_thread_writer *writer, const struct mt_stack *stack) {
    return mt_unlikely(mt_state.config.counts_allocations) && mt_watch_counted_allocation(writer, stack);
}

/* Tells whether the writer's latest block, whose stack has this signature, is one that the collector has described. */
MT_INLINE bool mt_matches_wanted(const struct mt_wanted *wanted, const struct mt_thread_writer *writer,
                                 uint64_t signature) {
    return mt_load(&wanted->is_open) && wanted->signature == signature &&
           writer->allocations >= wanted->first_ordinal && writer->allocations <= wanted->last_ordinal &&
           (!wanted->thread || wanted->thread == mt_thread.number);
}

/* Records a block that is given as mt_disguise returns it, and returns the block itself. */
void *mt_record_allocation(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                           enum mt_function function);
