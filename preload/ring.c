#include "ring.h"

#include <string.h>

static void wake_collector_if_due(const struct mt_writer *writer) {
    struct mt_process *process = mt_state.process;
    uint32_t threshold = mt_load(&process->wake_at);
    if (writer->head - mt_load(&writer->ring->tail) >= threshold &&
        mt_replace(&process->wake_at, &threshold, UINT32_MAX))
        mt_ring_doorbell(process);
}

/* Tries to lease the words up to `needed`, and more if they are free. */
static bool try_lease(struct mt_writer *writer, uint64_t start, uint64_t needed) {
    uint64_t tail = mt_load(&writer->ring->tail), end_of_lap = (start / MT_RING_WORDS + 1) * MT_RING_WORDS;
    uint64_t limit = start + MT_LEASE_WORDS;
    limit = limit < end_of_lap ? limit : end_of_lap;
    limit = limit < tail + MT_RING_WORDS ? limit : tail + MT_RING_WORDS;
    if (limit < needed)
        return false;
    mt_swap(&writer->ring->lease_end, limit);
    if (mt_load(&writer->ring->trimming))
        return false;
    if (start != writer->head)
        writer->words[writer->head % MT_RING_WORDS] = MT_RECORD_PAD;
    writer->head = start;
    writer->limit = limit;
    return true;
}

bool mt_renew_lease(struct mt_writer *writer, size_t words) {
    uint64_t left_in_lap = MT_RING_WORDS - writer->head % MT_RING_WORDS;
    uint64_t start = words <= left_in_lap ? writer->head : writer->head + left_in_lap;
    struct mt_patience patience = {0};
    while (writer->generation == mt_load(&mt_hot.generation)) {
        wake_collector_if_due(writer);
        if (try_lease(writer, start, start + words))
            return true;
        if (!writer->waits) {
            mt_add(&mt_state.process->dropped, 1);
            mt_collector_lives();
            return false;
        }
        mt_swap(&writer->ring->waiting, 1);
        if (try_lease(writer, start, start + words))
            return true;
        mt_ring_doorbell(mt_state.process);
        mt_await(&patience, &writer->ring->waiting, 1);
    }
    return false;
}

bool mt_write_words(struct mt_writer *writer, enum mt_record type, uint64_t value, uint64_t first, uint64_t second) {
    uint64_t *record = mt_reserve(writer, 4);
    if (!record)
        return false;
    record[2] = first;
    record[3] = second;
    mt_publish(writer, record, type, 4, value);
    return true;
}

uint64_t *mt_put_text(uint64_t *place, const void *text, size_t length) {
    place[0] = length;
    if (length)
        memmove(place + 1, text, length);
    return place + mt_text_words(length);
}

bool mt_write_text(struct mt_writer *writer, enum mt_record type, const char *text) {
    size_t length = strnlen(text, MT_MAX_TEXT_BYTES), words = 2 + mt_text_words(length);
    uint64_t *record = mt_reserve(writer, words);
    if (!record)
        return false;
    mt_put_text(record + 2, text, length);
    mt_publish(writer, record, type, words, 0);
    return true;
}
