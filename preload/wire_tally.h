/* Tallies, and the folds that spare the collector from reading them one by one. wire/records.h has their format. */
#pragma once

#include "wire_ring.h"

enum { MT_FOLD_PLACES = 1024, MT_MAX_FOLDED = 256, MT_MIN_FOLDED_STRETCH = 32 };

/* A stretch is the tallies that a ring has had since its last record. */
struct mt_stretch {
    /* The highest level that the run has had during the stretch, and the ring's position when it first had it. */
    uint64_t peak_level, peak_end;
    /* The ring's positions at the start of the stretch, and when a stretch last began a run. */
    uint64_t start, run_start;
    /* A ticket is known to be of the account that the thread allocates for if its book has a bit here, and it is at
     * least own_from. */
    uint64_t own_from, own_books[MT_BOOKS / 64];
    /* Whether the last stretch that was folded had other tickets. */
    bool frees_for_others;
    /* Where a fold is made. places is a hash table of indexes in sums, whose first element stays 0. */
    uint8_t places[MT_FOLD_PLACES];
    uint64_t sums[MT_MAX_FOLDED];
};

MT_INLINE bool mt_has_room_in_stretch(const struct mt_ring_writer *ring) {
    return ring->head < ring->stretch_end;
}

/* Tells whether the stretch may go on with a tally that changes the heap's size by so many bytes. */
MT_INLINE bool mt_may_tally(const struct mt_ring_writer *ring, int64_t bytes) {
    return mt_has_room_in_stretch(ring) && mt_run_lasts(&ring->sequencer, bytes);
}

/* Makes room for one such tally. Returns false if tracking has ended. */
bool mt_prepare_tally(struct mt_stretch *stretch, struct mt_ring_writer *ring, int64_t bytes);

/* Returns the tally of the block in a cell. */
MT_INLINE uint64_t mt_tally_of(uint64_t cell, uint64_t flags) {
    return cell >> MT_CELL_TICKET_SHIFT << MT_TALLY_TICKET_SHIFT | flags | 1 << MT_TYPE_BITS | MT_RECORD_TALLY;
}

/* Returns the ring's new head. */
MT_INLINE uint64_t mt_publish_tally(struct mt_ring_writer *ring, uint64_t tally) {
    struct mt_ring *control = ring->control;
    uint64_t head = ring->head;
    ring->words[head++ % MT_RING_WORDS] = tally;
    mt_store(&ring->head, head);
    mt_store(&control->head, head);
    return head;
}

/* Tells whether the heap would be larger with a new block than it has been during the stretch. */
MT_INLINE bool mt_would_peak(const struct mt_stretch *stretch, const struct mt_ring_writer *ring, size_t size) {
    return ring->sequencer.level + size > stretch->peak_level;
}

MT_INLINE void mt_tally_allocation(struct mt_stretch *stretch, struct mt_ring_writer *ring, uint64_t tally,
                                   size_t size) {
    uint64_t level = ring->sequencer.level += size, head = mt_publish_tally(ring, tally);
    if (level > stretch->peak_level) {
        stretch->peak_level = level;
        stretch->peak_end = head;
    }
}

MT_INLINE void mt_tally_free(struct mt_ring_writer *ring, uint64_t tally, size_t size) {
    ring->sequencer.level -= size;
    mt_publish_tally(ring, tally);
}

void mt_fold(struct mt_stretch *stretch, struct mt_ring_writer *ring);

/* Call this before a record that is common enough to matter. A stretch that another record ends stays unfolded. */
MT_INLINE void mt_end_stretch(struct mt_stretch *stretch, struct mt_ring_writer *ring) {
    if (ring->stretch_end && ring->head - stretch->start >= MT_MIN_FOLDED_STRETCH)
        mt_fold(stretch, ring);
}
