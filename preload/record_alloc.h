/* The two halves of recording an allocation, around the call to the real allocator.
 *
 * The stack is walked before that call and the record is stamped after it, while a free is stamped before its call.
 * So records sort in the order in which an address was really used, and the new block's address is never spilled in
 * the unwinder's frames, where it would lie stale. */
#pragma once

#include "hook_alloc.h"
#include "record_writer.h"

#pragma GCC visibility push(hidden)

/* Decides on an allocation in a sampled run, and prepares the ring if it is picked. */
bool mt_picks(struct mt_thread_writer *writer, size_t size);

/* Counts an allocation for --break-at. */
void mt_count_towards_break(struct mt_thread_writer *writer);

/* The draft has no record if the allocation is not to be recorded. */
MT_INLINE struct mt_draft mt_begin_allocation(struct mt_thread_writer *writer, size_t size,
                                              const struct mt_frame_link *hook) {
    if (mt_unlikely(mt_state.sampled) && !mt_picks(writer, size))
        return (struct mt_draft){NULL, 0, 0};
    return mt_draft_allocation(&writer->unwinder, &writer->ring, hook);
}

MT_INLINE void mt_publish_allocation(struct mt_thread_writer *writer, struct mt_draft draft, void *block, size_t size,
                                     enum mt_function function) {
    draft.record[2] =
        size << MT_SIZE_SHIFT | (mt_thread.disabled ? MT_IGNORED : 0) | function << MT_FUNCTION_SHIFT | draft.bits;
    mt_publish_sequenced(&writer->ring, draft.record, MT_RECORD_ALLOC, draft.words, (uintptr_t)block,
                         mt_block_sequence(&writer->ring.sequencer, (uintptr_t)block, size));
    if (mt_unlikely(mt_state.config.break_ordinal) && block)
        mt_count_towards_break(writer);
}

MT_INLINE void mt_end_allocation(struct mt_thread_writer *writer, struct mt_draft draft, void *block, size_t size,
                                 enum mt_function function) {
    if (mt_unlikely(!draft.record))
        return;
    if (mt_unlikely(mt_state.sampled) && block && !mt_add_sampled(block))
        block = NULL;
    mt_publish_allocation(writer, draft, block, size, function);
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

/* Follows a MT_RECORD_REALLOC_FREE when the call has returned no block. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed);

#pragma GCC visibility pop
