/* The writing end of a ring. One thread owns it, and record_writer.h keeps signal handlers from using it at the same
 * time. */
#pragma once

#include "wire_sequence.h"
#include "wire_state.h"

struct mt_ring_writer {
    /* The lease: the words from head up to limit may be written without looking at the reader's position. A lease never
     * crosses the end of the ring. */
    uint64_t head, limit;
    /* Where the current stretch of tallies must end, or 0 if a record has ended it. */
    uint64_t stretch_end;
    uint64_t *words;
    struct mt_ring *control;
    struct mt_sequencer sequencer;
    uint32_t generation;
    /* Whether to wait for room when the ring is full. If not, the record is dropped. */
    bool waits;
};

/* Tells whether a number is small enough to be a record's value. */
static inline bool mt_fits_record(uint64_t value) {
    return value >> (64 - MT_VALUE_SHIFT) == 0;
}

/* Gets a new lease with room for `words`. Returns false if the record has to be dropped. */
bool mt_renew_lease(struct mt_ring_writer *ring, size_t words);

/* Tells whether there is room for a record that can wait. A sampled run keeps half of the ring free for new samples. */
static inline bool mt_has_spare_room(const struct mt_ring_writer *ring) {
    return ring->head - mt_load(&ring->control->tail) < MT_RING_WORDS / 2;
}

/* Returns room for a record, or NULL if it has to be dropped. */
MT_INLINE uint64_t *mt_reserve(struct mt_ring_writer *ring, size_t words) {
    if (mt_unlikely(ring->head + words > ring->limit) && !mt_renew_lease(ring, words))
        return NULL;
    return ring->words + ring->head % MT_RING_WORDS;
}

/* Like mt_publish, with a sequence number that the caller has taken. */
MT_INLINE void mt_publish_sequenced(struct mt_ring_writer *ring, uint64_t *record, enum mt_record type, size_t words,
                                    uint64_t value, uint64_t sequence) {
    struct mt_ring *control = ring->control;
    uint64_t head = ring->head + words;
    /* A shifted address that stayed in a register would pass for a tagged pointer, and hide a leak. So the value is
     * inverted, and the compiler must do that first. */
    uint64_t inverted = ~value;
    __asm__("" : "+r"(inverted));
    record[0] = type | words << MT_TYPE_BITS | inverted << MT_VALUE_SHIFT;
    record[1] = sequence;
    /* The collector was the last to read the cache lines ahead, so a write to one would stall until its core gives it
     * up. */
    mt_prefetch_for_writing(record + 32);
    mt_store(&ring->sequencer.last, sequence);
    mt_store(&ring->head, head);
    ring->stretch_end = 0;
    mt_store(&control->head, head); /* Pairs with the collector's load of head. */
    mt_store(&control->sequence, sequence);
}

/* Completes a record from mt_reserve. The caller has already written its words from the third on. */
MT_INLINE void mt_publish(struct mt_ring_writer *ring, uint64_t *record, enum mt_record type, size_t words,
                          uint64_t value) {
    mt_publish_sequenced(ring, record, type, words, value, mt_barrier_sequence(&ring->sequencer));
}

/* Writes a record that has only a value. Returns false if it was dropped. */
MT_INLINE bool mt_write_value(struct mt_ring_writer *ring, enum mt_record type, uint64_t value) {
    uint64_t *record = mt_reserve(ring, 2);
    if (mt_likely(record))
        mt_publish(ring, record, type, 2, value);
    return record;
}

/* Write a record that has a value and two more words, or text. They return false if it was dropped. */
bool mt_write_words(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, uint64_t first, uint64_t second);
bool mt_write_value_and_text(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, const char *text);

static inline bool mt_write_text(struct mt_ring_writer *ring, enum mt_record type, const char *text) {
    return mt_write_value_and_text(ring, type, 0, text);
}

static inline size_t mt_text_words(size_t length) {
    return 1 + (length + 7) / 8;
}

/* Stores text at a place in a record, and returns the place after it. */
uint64_t *mt_put_text(uint64_t *place, const void *text, size_t length);
