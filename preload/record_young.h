/* Puts blocks in the young table and takes them out. wire/young.h describes the table.
 *
 * Nobody waits for anybody here. A writer says that it uses the table, checks that it is open, changes one cell, and
 * checks the state again. If the table has closed meanwhile, the writer sends that cell in a record. The collector
 * promotes without waiting for such a writer, but does not open the table again until it has left. The writer has no
 * fence between its stores and its loads, because the collector has the kernel put one there when it matters. */
#pragma once

#include "libc_next.h"
#include "record_release.h"
#include "record_writer.h"

/* In place of a ticket, this keeps a stack's blocks from being young. */
enum { MT_NEVER_YOUNG = 1 };

/* Brings the writer up to date with the table's state, and tells whether the table is open. If it is not, records of
 * blocks may follow. */
bool mt_follow_young_table(struct mt_thread_writer *writer);

/* Tells whether the table has stayed closed since the writer last found it so. Then it need not follow the table. */
MT_INLINE bool mt_is_still_closed(const struct mt_young_writer *young) {
    return mt_load(young->state) >> MT_EPOCH_SHIFT == young->closed_epoch;
}

/* Closes the table and adds holds. The collector has every block in its live table before it reads the next record. */
void mt_promote_young_blocks(struct mt_thread_writer *writer, int holds);

/* Sends the cell of a block that was changed as the table closed. Returns the block. */
void *mt_send_cell(struct mt_thread_writer *writer, void *block, uint64_t cell);

MT_INLINE bool mt_is_still_open(const struct mt_young_writer *young) {
    mt_signal_fence();
    return mt_load(young->state) == young->open_state;
}

/* Whether or not this succeeds, mt_leave_table must follow, unless mt_is_still_closed. */
MT_INLINE bool mt_enter_table(struct mt_thread_writer *writer) {
    uint64_t open_state = writer->young.open_state;
    const uint64_t *state = writer->young.state;
    mt_store(&writer->ring.control->uses_table, open_state);
    mt_signal_fence();
    return mt_load(state) == open_state;
}

MT_INLINE void mt_leave_table(struct mt_thread_writer *writer) {
    mt_store(&writer->ring.control->uses_table, 0);
}

MT_INLINE bool mt_fits_cell(const struct mt_young_writer *young, size_t size, bool is_plain) {
    return size <= UINT64_MAX >> MT_CELL_SIZE_SHIFT && (is_plain || size >= young->map.min_size) && !mt_thread.disabled;
}

/* A stack keeps its ticket and family as a cell does, below the function and the stamp for which they were taken. */
enum { MT_TICKET_AND_FAMILY_BITS = MT_TICKET_BITS + MT_FAMILY_BITS };

MT_INLINE bool mt_has_ticket(const struct mt_young_writer *young, const struct mt_stack *stack,
                             enum mt_function function) {
    return stack->ticket >> MT_TICKET_AND_FAMILY_BITS == young->stamp + function;
}

MT_INLINE bool mt_is_empty(uint64_t value) {
    return !(value & MT_CELL_FAMILY_MASK);
}

/* Puts a block in an empty cell, leaves the table, and returns the block. There must be room for the tally. */
MT_INLINE void *mt_fill_cell(struct mt_thread_writer *writer, uint64_t *cell, const struct mt_stack *stack, void *block,
                             size_t size) {
    uint64_t value = size << MT_CELL_SIZE_SHIFT |
                     stack->ticket % (1 << MT_TICKET_AND_FAMILY_BITS) << MT_CELL_FAMILY_SHIFT |
                     writer->allocations % (1 << MT_CELL_ORDINAL_BITS) << MT_CELL_ADDRESS_BITS |
                     (uintptr_t)block % (1 << MT_CELL_ADDRESS_BITS);
    writer->young.newest = value;
    __atomic_store_n(cell, value, __ATOMIC_RELAXED);
    mt_tally_allocation(&writer->stretch, &writer->ring, mt_tally_of(value, 0), size);
    if (mt_unlikely(!mt_is_still_open(&writer->young)))
        block = mt_send_cell(writer, block, value);
    mt_leave_table(writer);
    return block;
}

/* Returns an empty cell for a new block if nothing else has to be done first, or else NULL. */
MT_INLINE uint64_t *mt_ready_cell(struct mt_thread_writer *writer, const struct mt_stack *stack, const void *block,
                                  size_t size, enum mt_function function, bool is_plain) {
    struct mt_young_writer *young = &writer->young;
    uint64_t *cell;
    bool is_ready = mt_likely(mt_has_ticket(young, stack, function)) &&
                    mt_likely(mt_fits_cell(young, size, is_plain)) &&
                    mt_likely(mt_has_room_in_stretch(&writer->ring)) && mt_likely(mt_enter_table(writer)) &&
                    mt_likely(mt_find_cell_quickly(&young->map, (uintptr_t)block, &cell, is_plain)) &&
                    mt_likely(mt_is_empty(*cell)) && mt_likely(mt_run_lasts(&writer->ring.sequencer, (int64_t)size));
    return mt_likely(is_ready) ? cell : NULL;
}

/* Call this with a block that libc's allocator has just returned, before it is cleared. A heap that grows reuses blocks
 * that were freed long ago, whose cells have left the processor's cache. So this fetches the next one's cell early. */
MT_INLINE void mt_prefetch_next_cell(const struct mt_thread_writer *writer, const void *block, size_t size) {
    uint64_t *cell;
    if (mt_would_peak(&writer->stretch, &writer->ring, size) && writer->young.map.table &&
        mt_find_cell_quickly(&writer->young.map, mt_guess_next_block(block), &cell, true))
        __builtin_prefetch(cell);
}

/* Does whatever a new block needs to be young, and returns its empty cell. If it returns NULL, the block needs a
 * record. */
uint64_t *mt_prepare_cell(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                          enum mt_function function);

MT_INLINE bool mt_cell_has(uint64_t value, uintptr_t address) {
    return !mt_is_empty(value) && (value ^ address) % (1 << MT_CELL_ADDRESS_BITS) == 0;
}

/* Tells whether a cell has the block at an address, and whether the call with a release word matches that block. */
MT_INLINE bool mt_may_release(uint64_t value, uintptr_t address, uint64_t word) {
    enum mt_family family = mt_family_in(word);
    if (mt_unlikely(family == MT_FAMILY_ANY))
        return mt_cell_has(value, address);
    uint32_t wanted = address % (1 << MT_CELL_ADDRESS_BITS) + (family << MT_CELL_FAMILY_SHIFT);
    if ((value & (MT_CELL_FAMILY_MASK + (1 << MT_CELL_ADDRESS_BITS) - 1)) != wanted)
        return false;
    return !(word & MT_RELEASE_IS_SIZED) || word >> MT_RELEASE_SIZE_SHIFT == value >> MT_CELL_SIZE_SHIFT;
}

MT_INLINE struct mt_recent_free *mt_recent_free(struct mt_thread_writer *writer, uintptr_t address) {
    return &writer->recent_frees[address / sizeof(struct mt_recent_free) % MT_RECENT_FREES];
}

/* Remembers who frees the block in a cell, in case it is soon freed again. A whole stack would cost too much. */
MT_INLINE void mt_note_free(struct mt_thread_writer *writer, uintptr_t address, uint64_t value, uint64_t word,
                            const struct mt_frame_link *hook) {
    uint8_t releaser = (word >> MT_FUNCTION_SHIFT) % (1 << MT_FUNCTION_BITS);
    *mt_recent_free(writer, address) = (struct mt_recent_free){value, hook->return_address << 8 | releaser};
}

MT_INLINE uint64_t mt_free_tally(const struct mt_young_writer *young, uint64_t value) {
    return mt_tally_of(value, value == young->newest ? MT_TALLY_FREE | MT_TALLY_TEMPORARY : MT_TALLY_FREE);
}

/* Takes a block out of its cell, which has this value, and leaves the table. There must be room for the tally. */
MT_INLINE void mt_empty_cell(struct mt_thread_writer *writer, uint64_t *cell, uint64_t value, void *block,
                             enum mt_record type) {
    if (type == MT_RECORD_REALLOC_FREE) {
        mt_store(&writer->ring.control->is_resizing, true);
        writer->young.resized = value;
    }
    mt_store(cell, value & ~(uint64_t)MT_CELL_FAMILY_MASK);
    mt_tally_free(&writer->ring, mt_free_tally(&writer->young, value), value >> MT_CELL_SIZE_SHIFT);
    if (mt_unlikely(!mt_is_still_open(&writer->young)))
        mt_send_cell(writer, block, 0);
    mt_leave_table(writer);
}

/* Ends a young block if nothing else has to be done first. Otherwise mt_record_release must follow. */
MT_INLINE bool mt_end_young_block_quickly(struct mt_thread_writer *writer, void *block, enum mt_record type,
                                          uint64_t word, const struct mt_frame_link *hook, bool is_plain) {
    uint64_t *cell;
    if (mt_unlikely(!mt_has_room_in_stretch(&writer->ring)) || mt_unlikely(!mt_enter_table(writer)) ||
        mt_unlikely(!mt_find_cell_quickly(&writer->young.map, (uintptr_t)block, &cell, is_plain)))
        return false;
    uint64_t value = *cell;
    if (mt_unlikely(!mt_may_release(value, (uintptr_t)block, word)) ||
        mt_unlikely(!mt_run_lasts(&writer->ring.sequencer, -(int64_t)(value >> MT_CELL_SIZE_SHIFT))))
        return false;
    mt_note_free(writer, (uintptr_t)block, value, word, hook);
    mt_empty_cell(writer, cell, value, block, type);
    return true;
}

/* Enters the table if it is open, and returns an address's cell or NULL. mt_leave_table must follow. */
uint64_t *mt_enter_at_cell(struct mt_thread_writer *writer, const void *disguised);

/* Ends the block in a cell, which has this value, and leaves the table. Returns false if tracking has ended. */
bool mt_end_young_block(struct mt_thread_writer *writer, uint64_t *cell, uint64_t value, void *disguised,
                        enum mt_record type);

/* The first is for when the thread's later blocks are in another context, such as a loop. The second is for when they
 * are also in another account. */
void mt_change_context(void);
void mt_change_account(void);
