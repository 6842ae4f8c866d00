#include "wire_ring.h"

#include <string.h>

static void wake_collector_if_due(const struct mt_ring_writer *ring) {
    struct mt_process *process = mt_state.process;
    uint32_t threshold = mt_load(&process->wake_at);
    if (ring->head - mt_load(&ring->control->tail) >= threshold && mt_cas(&process->wake_at, &threshold, UINT32_MAX))
        mt_ring_doorbell(process);
}

/* Tries to lease the words from `start` up to `needed`, and more if they are free. */
static bool try_lease(struct mt_ring_writer *ring, uint64_t start, uint64_t needed) {
    uint64_t tail = mt_load(&ring->control->tail), end_of_lap = (start / MT_RING_WORDS + 1) * MT_RING_WORDS;
    uint64_t limit = start + MT_LEASE_WORDS;
    limit = limit < end_of_lap ? limit : end_of_lap;
    limit = limit < tail + MT_RING_WORDS ? limit : tail + MT_RING_WORDS;
    if (limit < needed)
        return false;
    mt_swap(&ring->control->lease_end, limit);
    if (mt_load(&ring->control->trimming))
        return false;
    if (start != ring->head)
        ring->words[ring->head % MT_RING_WORDS] = MT_RECORD_PAD;
    ring->head = start;
    ring->limit = limit;
    return true;
}

bool mt_renew_lease(struct mt_ring_writer *ring, size_t words) {
    uint64_t left_in_lap = MT_RING_WORDS - ring->head % MT_RING_WORDS;
    uint64_t start = words <= left_in_lap ? ring->head : ring->head + left_in_lap;
    struct mt_wait wait = {0};
    while (ring->generation == mt_load(&mt_wiped.generation)) {
        wake_collector_if_due(ring);
        if (try_lease(ring, start, start + words))
            return true;
        if (!ring->waits) {
            mt_add(&mt_state.process->dropped, 1);
            mt_check_collector();
            return false;
        }
        mt_swap(&ring->control->waiting, 1);
        if (try_lease(ring, start, start + words))
            return true;
        mt_ring_doorbell(mt_state.process);
        mt_await(&wait, &ring->control->waiting, 1);
    }
    return false;
}

bool mt_write_words(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, uint64_t first, uint64_t second) {
    uint64_t *record = mt_reserve(ring, 4);
    if (!record)
        return false;
    record[2] = first;
    record[3] = second;
    mt_publish(ring, record, type, 4, value);
    return true;
}

uint64_t *mt_put_text(uint64_t *place, const void *text, size_t length) {
    place[0] = length;
    if (length)
        memmove(place + 1, text, length);
    return place + mt_text_words(length);
}

bool mt_write_value_and_text(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, const char *text) {
    size_t length = strnlen(text, MT_MAX_TEXT_BYTES), words = 2 + mt_text_words(length);
    uint64_t *record = mt_reserve(ring, words);
    if (!record)
        return false;
    mt_put_text(record + 2, text, length);
    mt_publish(ring, record, type, words, value);
    return true;
}
