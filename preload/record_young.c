#include "record_young.h"

#include <string.h>

/* A page costs as much as some dozens of records, and holds few blocks of MIN_SPARSE_BYTES or more. So such a block
 * takes a page only once in so many times, which soon gives one to an address that is used again and again. */
enum { MIN_SPARSE_BYTES = 1024, SPARSE_MISSES_PER_PAGE = 64 };

static void forget_tickets(struct mt_young_writer *young) {
    young->stamp += 1 << MT_FUNCTION_BITS;
}

void mt_change_context(void) {
    for (struct mt_thread_writer *writer = mt_own_writer; writer; writer = writer->nested)
        forget_tickets(&writer->young);
}

void mt_change_account(void) {
    if (!mt_load(&mt_wiped.writers_share_accounts))
        mt_store(&mt_wiped.writers_share_accounts, true);
    mt_change_context();
    for (struct mt_thread_writer *writer = mt_own_writer; writer; writer = writer->nested)
        writer->stretch.own_from = writer->young.next_ticket;
}

static void drop_book(struct mt_thread_writer *writer) {
    forget_tickets(&writer->young);
    writer->young.next_ticket = mt_round_up(writer->young.next_ticket, MT_BOOK_TICKETS);
    writer->young.oldest_ordinal = writer->allocations;
}

static void begin_epoch(struct mt_thread_writer *writer, uint64_t state) {
    writer->young.open_state = state;
    writer->young.next_ticket = writer->young.newest = writer->stretch.own_from = 0;
    memset(writer->stretch.own_books, 0, sizeof writer->stretch.own_books);
    drop_book(writer);
}

static void acknowledge_closing(struct mt_thread_writer *writer, uint64_t epoch) {
    writer->young.open_state = MT_NO_STATE;
    if (mt_likely(writer->young.closed_epoch == epoch))
        return;
    mt_write_words(&writer->ring, MT_RECORD_PROMOTE, 0, epoch, 0);
    writer->young.closed_epoch = epoch;
}

bool mt_follow_young_table(struct mt_thread_writer *writer) {
    struct mt_young_writer *young = &writer->young;
    mt_leave_table(writer);
    uint64_t state = mt_load(young->state);
    if (state & MT_YOUNG_OPEN && state != young->open_state && !mt_map_young_table(&young->map)) {
        mt_hold_young_table(1);
        state = mt_load(young->state) & ~(uint64_t)MT_YOUNG_OPEN;
    }
    if (!(state & MT_YOUNG_OPEN)) {
        acknowledge_closing(writer, state >> MT_EPOCH_SHIFT);
        return false;
    }
    if (state != young->open_state)
        begin_epoch(writer, state);
    /* A cell has only so many bits for an ordinal. This is reached at least once in each stretch. */
    if (writer->allocations - young->oldest_ordinal >= 1 << (MT_CELL_ORDINAL_BITS - 1))
        drop_book(writer);
    return true;
}

void mt_promote_young_blocks(struct mt_thread_writer *writer, int holds) {
    mt_hold_young_table(holds);
    mt_follow_young_table(writer);
}

void *mt_send_cell(struct mt_thread_writer *writer, void *block, uint64_t cell) {
    mt_write_words(&writer->ring, MT_RECORD_PROMOTE, (uintptr_t)block, writer->young.open_state >> MT_EPOCH_SHIFT,
                   cell);
    return block;
}

static bool take_book(struct mt_thread_writer *writer) {
    uint32_t *taken = &writer->young.map.table->books_taken;
    uint32_t book = mt_load(taken) < MT_BOOKS ? mt_add(taken, 1) : MT_BOOKS;
    if (book >= MT_BOOKS)
        return false;
    writer->young.next_ticket = book * MT_BOOK_TICKETS;
    writer->stretch.own_books[book / 64] |= 1ULL << book % 64;
    return true;
}

static bool take_ticket(struct mt_thread_writer *writer, struct mt_stack *stack, enum mt_function function) {
    struct mt_young_writer *young = &writer->young;
    /* Such a block is not libc's, and may lie closer to its neighbours than libc's granule allows. */
    bool is_foreign = function >= MT_FUNCTION_MALLOCX && mt_next.is_libc;
    if (is_foreign || stack->ticket == MT_NEVER_YOUNG)
        return false;
    if (young->next_ticket % MT_BOOK_TICKETS == 0 && !take_book(writer))
        return false;
    mt_end_stretch(&writer->stretch, &writer->ring);
    uint64_t *record = mt_reserve(&writer->ring, 5), ticket = young->next_ticket;
    if (!record)
        return false;
    record[2] = function << MT_FUNCTION_SHIFT | stack->number;
    record[3] = young->open_state >> MT_EPOCH_SHIFT;
    record[4] = writer->allocations;
    mt_publish_sequenced(&writer->ring, record, MT_RECORD_TICKET, 5, ticket, mt_run_sequence(&writer->ring.sequencer));
    young->next_ticket++;
    stack->ticket = ((young->stamp + function) << MT_TICKET_BITS | ticket) << MT_FAMILY_BITS | mt_family_of(function);
    return true;
}

bool mt_end_young_block(struct mt_thread_writer *writer, uint64_t *cell, uint64_t value, void *disguised,
                        enum mt_record type) {
    if (!mt_prepare_tally(&writer->stretch, &writer->ring, -(int64_t)(value >> MT_CELL_SIZE_SHIFT)))
        return false;
    mt_empty_cell(writer, cell, value, mt_disguise(disguised), type);
    return true;
}

uint64_t *mt_enter_at_cell(struct mt_thread_writer *writer, const void *disguised) {
    while (mt_follow_young_table(writer))
        if (mt_enter_table(writer))
            return mt_find_cell(&writer->young.map, disguised, false);
    return NULL;
}

/* The ticket is sent before the table is entered, so the collector knows the ticket of every cell that it can see. */
uint64_t *mt_prepare_cell(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                          enum mt_function function) {
    struct mt_young_writer *young = &writer->young;
    young->newest = 0;
    while (mt_follow_young_table(writer)) {
        bool fits = mt_fits_cell(young, size, false) &&
                    (mt_has_ticket(young, stack, function) || take_ticket(writer, stack, function));
        if (!mt_enter_table(writer))
            continue;
        bool adds = fits && (size < MIN_SPARSE_BYTES || ++young->sparse_misses % SPARSE_MISSES_PER_PAGE == 0);
        uint64_t *cell = mt_find_cell(&young->map, disguised, adds), value = cell ? mt_load(cell) : 0;
        /* The free of an earlier block at this address was never seen. */
        if (mt_cell_has(value, ~(uintptr_t)disguised) &&
            mt_end_young_block(writer, cell, value, disguised, MT_RECORD_FREE))
            continue;
        if (fits && cell && mt_is_empty(value) && mt_prepare_tally(&writer->stretch, &writer->ring, (int64_t)size))
            return cell;
        mt_leave_table(writer);
        break;
    }
    return NULL;
}
