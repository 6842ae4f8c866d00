#include "wire_tally.h"

#include <string.h>

static const uint64_t length_field = ((1 << MT_LENGTH_BITS) - 1) << MT_TYPE_BITS;
/* The fields that add up when tallies are folded. */
static const uint64_t amount_fields = length_field | UINT64_MAX << MT_TALLY_BYTES_SHIFT;

static uint32_t ticket_of(uint64_t tally) {
    return (tally >> MT_TALLY_TICKET_SHIFT) % (1 << MT_TICKET_BITS);
}

/* Tallies that differ only in their size class never share a place. */
MT_INLINE size_t place_of(uint64_t tally) {
    enum { CLASSES = 17 };
    uint64_t size = tally >> MT_TALLY_BYTES_SHIFT;
    size_t size_class = 63 ^ (size_t)__builtin_clzll(2 * size - 1);
    return (tally / MT_TALLY_TEMPORARY * CLASSES + size_class) % MT_FOLD_PLACES;
}

/* Adds the sums of some tallies to those before `count`. Returns the new count, or 0 if they do not fit. */
static size_t sum_up(struct mt_stretch *stretch, size_t count, const uint64_t *from, const uint64_t *to) {
    memset(stretch->places, 0, sizeof stretch->places);
    for (; from < to; from++) {
        uint64_t tally = *from;
        uint8_t *place = &stretch->places[place_of(tally)];
        uint64_t *sum = &stretch->sums[*place];
        if (mt_likely(!((*sum ^ tally) & ~amount_fields))) {
            *sum += tally & amount_fields;
            continue;
        }
        if (count == MT_MAX_FOLDED)
            return 0;
        *place = (uint8_t)count;
        stretch->sums[count++] = tally;
    }
    return count;
}

/* The frees come first, so that the heap is never larger on the way than it is at one end or the other. */
static uint64_t *put_sums(uint64_t *place, const uint64_t *from, const uint64_t *to) {
    uint64_t *end = place + (to - from), *last = end - 1;
    for (; from < to; from++) {
        bool is_free = *from & MT_TALLY_FREE;
        *(is_free ? place : last) = *from;
        place += is_free;
        last -= !is_free;
    }
    return end;
}

/* A fold passes through the heap's peak. That is also the peak of the thread's own account, unless the thread has freed
 * blocks of another. */
static bool keeps_own_peak(const struct mt_stretch *stretch, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t ticket = ticket_of(stretch->sums[i]), book = ticket / MT_BOOK_TICKETS;
        if (ticket < stretch->own_from || !(stretch->own_books[book / 64] >> book % 64 & 1))
            return false;
    }
    return true;
}

static uint32_t last_allocation(const uint64_t *from, const uint64_t *to) {
    while (to-- > from)
        if (!(*to & MT_TALLY_FREE))
            return ticket_of(*to);
    return 0;
}

void mt_fold(struct mt_stretch *stretch, struct mt_ring_writer *ring) {
    size_t length = ring->head - stretch->start;
    uint64_t *first = ring->words + stretch->start % MT_RING_WORDS,
             *peak = first + (stretch->peak_end - stretch->start);
    ring->stretch_end = 0;
    size_t rising = sum_up(stretch, 1, first, peak);
    size_t count = rising ? sum_up(stretch, rising, peak, first + length) : 0;
    if (!count || count > length / 2 || (mt_is_run_exact(&ring->sequencer) && !keeps_own_peak(stretch, count)))
        return;
    /* The collector may give the stretch's pages back once it has read them, so nothing is taken from them later. */
    uint64_t marked = (*first & ~length_field) | length << MT_TYPE_BITS | MT_TALLY_FOLDED;
    uint32_t newest = last_allocation(first, first + length);
    uint64_t *record = mt_reserve(ring, 1 + count);
    if (!record)
        return;
    const uint64_t *sums = stretch->sums;
    put_sums(put_sums(record + 2, sums + 1, sums + rising), sums + rising, sums + count);
    mt_publish_sequenced(ring, record, MT_RECORD_FOLD, 1 + count, newest, ring->sequencer.last);
    mt_store(first, marked);
}

/* While runs overlap, the collector cannot pass one that is still growing. So none grows for long. */
static bool needs_new_run(const struct mt_stretch *stretch, const struct mt_ring_writer *ring, int64_t bytes) {
    return !mt_run_lasts(&ring->sequencer, bytes) ||
           (!mt_is_run_exact(&ring->sequencer) && ring->head - stretch->run_start >= MT_MAX_STRETCH);
}

bool mt_prepare_tally(struct mt_stretch *stretch, struct mt_ring_writer *ring, int64_t bytes) {
    if (mt_may_tally(ring, bytes))
        return true;
    mt_end_stretch(stretch, ring);
    struct mt_sequencer *sequencer = &ring->sequencer;
    if (needs_new_run(stretch, ring, bytes)) {
        uint64_t *record = mt_reserve(ring, 2);
        if (!record)
            return false;
        mt_publish_sequenced(ring, record, MT_RECORD_FOLD, 2, 0, mt_take_sequence(sequencer, false));
        stretch->run_start = ring->head;
        mt_end_run_unless_it_fits(sequencer, bytes);
    }
    if (!mt_reserve(ring, 1))
        return false;
    stretch->start = stretch->peak_end = ring->head;
    stretch->peak_level = sequencer->level;
    ring->stretch_end = ring->limit - ring->head < MT_MAX_STRETCH ? ring->limit : ring->head + MT_MAX_STRETCH;
    return true;
}
