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
static void put_sums(uint64_t *place, const uint64_t *from, const uint64_t *to) {
    uint64_t *last = place + (to - from) - 1;
    for (; from < to; from++) {
        bool is_free = *from & MT_TALLY_FREE;
        *(is_free ? place : last) = *from;
        place += is_free;
        last -= !is_free;
    }
}

static bool is_own(const struct mt_stretch *stretch, uint64_t tally) {
    uint32_t ticket = ticket_of(tally), book = ticket / MT_BOOK_TICKETS;
    return stretch->own_books[book / 64] >> book % 64 & 1 && ticket >= stretch->own_from;
}

static bool are_own(const struct mt_stretch *stretch, const uint64_t *from, const uint64_t *to) {
    while (from < to && is_own(stretch, *from))
        from++;
    return from == to;
}

/* Returns how many tallies lead to the first moment at which the thread's own account is largest. */
static size_t find_own_peak(const struct mt_stretch *stretch, const uint64_t *tallies, size_t length) {
    int64_t level = 0, highest = 0;
    size_t peak = 0;
    for (size_t i = 0; i < length; i++) {
        int64_t bytes = (int64_t)(tallies[i] >> MT_TALLY_BYTES_SHIFT) * is_own(stretch, tallies[i]);
        level += tallies[i] & MT_TALLY_FREE ? -bytes : bytes;
        if (level > highest) {
            highest = level;
            peak = i + 1;
        }
    }
    return peak;
}

/* A fold has a part for the tallies before the peaks of the heap and of the thread's account, one for those between
 * them, and one for the rest. So it passes through both peaks. */
enum { PARTS = 3 };

/* Sets ends[i] to the count of sums after each part, and returns whether they fit. */
static bool sum_parts(struct mt_stretch *stretch, const uint64_t *tallies, size_t length, size_t ends[PARTS]) {
    size_t peak = stretch->peak_end - stretch->start;
    size_t own = stretch->frees_for_others ? find_own_peak(stretch, tallies, length) : peak;
    const size_t cuts[PARTS + 1] = {0, own < peak ? own : peak, own < peak ? peak : own, length};
    for (size_t part = 0, count = 1; part < PARTS; part++) {
        if (cuts[part] < cuts[part + 1])
            count = sum_up(stretch, count, tallies + cuts[part], tallies + cuts[part + 1]);
        if (!count)
            return false;
        ends[part] = count;
    }
    return true;
}

/* The two peaks are the same unless the thread frees blocks of other accounts. That shows only in the sums, so the last
 * stretch serves as a guess. While runs overlap, the account's peak need not be exact. */
static bool sum_stretch(struct mt_stretch *stretch, const uint64_t *tallies, size_t length, bool is_exact,
                        size_t ends[PARTS]) {
    bool guess = stretch->frees_for_others;
    if (!sum_parts(stretch, tallies, length, ends))
        return false;
    stretch->frees_for_others = is_exact && !are_own(stretch, stretch->sums + 1, stretch->sums + ends[PARTS - 1]);
    if (!stretch->frees_for_others)
        return true;
    /* A ticket that is not the writer's own may then be of its account all the same. */
    if (mt_load(&mt_wiped.writers_share_accounts))
        return false;
    return guess || sum_parts(stretch, tallies, length, ends);
}

static uint32_t last_allocation(const uint64_t *from, const uint64_t *to) {
    while (to-- > from)
        if (!(*to & MT_TALLY_FREE))
            return ticket_of(*to);
    return 0;
}

void mt_fold(struct mt_stretch *stretch, struct mt_ring_writer *ring) {
    size_t length = ring->head - stretch->start;
    uint64_t *first = ring->words + stretch->start % MT_RING_WORDS;
    size_t ends[PARTS];
    ring->stretch_end = 0;
    if (!sum_stretch(stretch, first, length, mt_is_run_exact(&ring->sequencer), ends) || ends[PARTS - 1] > length / 2)
        return;
    /* The collector may give the stretch's pages back once it has read them, so nothing is taken from them later. */
    uint64_t marked = (*first & ~length_field) | length << MT_TYPE_BITS | MT_TALLY_FOLDED;
    uint32_t newest = last_allocation(first, first + length);
    size_t words = 1 + ends[PARTS - 1];
    uint64_t *record = mt_reserve(ring, words);
    if (!record)
        return;
    for (size_t part = 0, start = 1; part < PARTS; start = ends[part++])
        put_sums(record + 1 + start, stretch->sums + start, stretch->sums + ends[part]);
    mt_publish_sequenced(ring, record, MT_RECORD_FOLD, words, newest, ring->sequencer.last);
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
