#include "record_free.h"

#include "record_alloc.h"
#include "record_event.h"
#include "wire_modules.h"

/* A recursive destructor may give each free a stack of its own. Those would push others out of the cache, and fill the
 * collector's memory. So beyond an allowance, the new stacks of releases are transient. After many of those in a row,
 * the cache is not even searched until the allowance has grown. */
MT_INLINE const struct mt_stack *stack_of_release(struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    enum { FIRST_WALKS = 1 << 14, FIRST_WALKS_WITH_GUARDS = 1 << 19, RELEASES_PER_WALK = 256, MANY = 16 };
    struct mt_release_counts *counts = &writer->releases;
    if (++counts->all % RELEASES_PER_WALK == 0)
        counts->transient_in_row = 0;
    const struct mt_stack *stack = counts->transient_in_row < MANY ? mt_known_stack(&writer->unwinder, hook) : NULL;
    if (mt_likely(stack)) {
        counts->transient_in_row = 0;
        return stack;
    }
    uint64_t first = mt_state.config.checks & MT_CHECK_GUARDS ? FIRST_WALKS_WITH_GUARDS : FIRST_WALKS;
    if (counts->cached < first + counts->all / RELEASES_PER_WALK) {
        counts->cached++;
        return mt_record_stack(writer, hook);
    }
    counts->transient_in_row++;
    mt_end_stretch(&writer->stretch, &writer->ring);
    return mt_send_stack(&writer->unwinder, &writer->ring, hook, true);
}

/* Adds the number of the call's stack to a release word. Returns 0 if the stack was dropped. */
MT_INLINE uint64_t with_stack(struct mt_thread_writer *writer, uint64_t word, const struct mt_frame_link *hook) {
    const struct mt_stack *stack = stack_of_release(writer, hook);
    return mt_likely(stack) ? word | stack->number : 0;
}

/* The thread's count of allocations goes first. From it the collector tells whether the block was temporary. Only
 * guards have a use for the stack. */
static bool record_sampled_release(struct mt_thread_writer *writer, void *disguised, enum mt_record type, uint64_t word,
                                   const struct mt_frame_link *hook) {
    if (!mt_is_sampled(mt_disguise(disguised)))
        return false;
    mt_send_thread(writer, mt_thread.allocations);
    word = mt_state.config.checks & MT_CHECK_GUARDS ? with_stack(writer, word, hook) : 0;
    return mt_release_sampled(&writer->ring, mt_disguise(disguised), type, word);
}

/* Tells the collector whose tombstone an address has, before the free that may be its second. */
static MT_COLD void send_tombstone(struct mt_thread_writer *writer, void *disguised, uint64_t tombstone) {
    struct mt_recent_free recent = *mt_recent_free(writer, ~(uintptr_t)disguised);
    uintptr_t caller = recent.call >> 8;
    struct mt_module module;
    bool is_known = (recent.cell & ~(uint64_t)MT_CELL_FAMILY_MASK) == tombstone &&
                    mt_find_module(caller - 1, &module) && mt_announce_module(&writer->ring, &module);
    uint64_t words[] = {tombstone, mt_release_word((uint8_t)recent.call, MT_FAMILY_ANY), is_known ? caller : 0};
    mt_write_event(writer, NULL, MT_EVENT_BAD_FREE, ~(uintptr_t)disguised, words, mt_count(words));
}

static MT_COLD void send_bad_call(struct mt_thread_writer *writer, void *disguised, uint64_t cell, uint64_t word,
                                  const struct mt_frame_link *hook) {
    word = with_stack(writer, word, hook);
    uint64_t words[] = {cell, word, cell ? 0 : ~(uintptr_t)disguised};
    if (word)
        mt_write_event(writer, NULL, MT_EVENT_BAD_FREE, ~(uintptr_t)disguised, words, mt_count(words));
}

/* Ends a block if it is young. The events are sent from inside the table, so that their tickets are still valid. */
static bool release_young(struct mt_thread_writer *writer, void *disguised, enum mt_record type, uint64_t word,
                          const struct mt_frame_link *hook) {
    uint64_t *cell = mt_enter_at_cell(writer, disguised), value = cell ? mt_load(cell) : 0;
    if (mt_cell_has(value, ~(uintptr_t)disguised)) {
        if (!mt_may_release(value, ~(uintptr_t)disguised, word))
            send_bad_call(writer, disguised, value, word, hook);
        mt_note_free(writer, ~(uintptr_t)disguised, value, word, hook);
        if (mt_end_young_block(writer, cell, value, disguised, type))
            return true;
    } else if (value && mt_cell_has(value | MT_CELL_FAMILY_MASK, ~(uintptr_t)disguised)) {
        /* From here on, the collector knows more of the address than the tombstone does. */
        if (mt_cas(cell, &value, 0))
            send_tombstone(writer, disguised, value);
    }
    mt_leave_table(writer);
    return false;
}

bool mt_record_release(struct mt_thread_writer *writer, void *disguised, enum mt_record type, uint64_t word,
                       const struct mt_frame_link *hook) {
    if (!mt_is_still_closed(&writer->young) && release_young(writer, disguised, type, word, hook))
        return true;
    if (mt_state.sampled)
        return record_sampled_release(writer, disguised, type, word, hook);
    if (mt_unlikely(!mt_fits_record(~(uintptr_t)disguised))) {
        send_bad_call(writer, disguised, 0, word, hook);
        return false;
    }
    word = with_stack(writer, word, hook);
    mt_end_stretch(&writer->stretch, &writer->ring);
    uint64_t *record = mt_reserve(&writer->ring, 3);
    if (mt_unlikely(!record))
        return false;
    uint64_t sequence = mt_take_sequence(&writer->ring.sequencer, true);
    uintptr_t address = (uintptr_t)mt_disguise(disguised);
    struct mt_range stack = writer->unwinder.stack;
    bool is_on_stack = mt_within(stack, address) && mt_within(stack, (uintptr_t)hook) && address > (uintptr_t)hook;
    record[2] = word | (mt_unlikely(is_on_stack) ? MT_RELEASE_IS_ON_STACK : 0);
    mt_publish_sequenced(&writer->ring, record, type, 3, address, sequence);
    return true;
}

void mt_record_refusal(void *block, enum mt_releaser releaser) {
    struct mt_thread_writer *writer = mt_state.sampled ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    send_bad_call(writer, mt_disguise(block), 0, mt_release_word(releaser, MT_FAMILY_ANY), MT_THIS_FRAME);
    mt_leave(writer);
}

/* A young block comes back as one that the collector keeps. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed) {
    uint64_t *record = mt_reserve(&writer->ring, 4),
             cell = writer->ring.control->is_resizing ? writer->young.resized : 0;
    if (!record)
        return;
    record[2] = cell;
    record[3] = mt_free_tally(&writer->young, cell);
    bool is_live = failed && (!mt_state.sampled || mt_add_sampled(old));
    mt_publish(&writer->ring, record, MT_RECORD_REALLOC_END, cell ? 4 : 2, is_live ? (uintptr_t)old : 0);
}
