#include "record_event.h"

#include "record_alloc.h"
#include "wire_modules.h"

bool mt_write_event(struct mt_thread_writer *writer, const struct mt_frame_link *hook, enum mt_event event,
                    uint64_t value, const uint64_t *words, size_t count) {
    uint64_t event_word = (uint64_t)event << MT_EVENT_SHIFT;
    if (hook) {
        const struct mt_stack *stack = mt_known_stack(&writer->unwinder, hook);
        stack = stack ? stack : mt_record_stack(writer, hook);
        if (!stack)
            return false;
        event_word |= MT_EVENT_HAS_STACK | stack->number;
    }
    mt_end_stretch(&writer->stretch, &writer->ring);
    uint64_t *record = mt_reserve(&writer->ring, 3 + count);
    if (!record)
        return false;
    record[2] = event_word;
    for (size_t i = 0; i < count; i++)
        record[3 + i] = words[i];
    mt_publish(&writer->ring, record, MT_RECORD_EVENT, 3 + count, value);
    return true;
}

bool mt_send_event(const struct mt_frame_link *hook, enum mt_event event, uint64_t value, const uint64_t *words,
                   size_t count) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return false;
    bool is_sent = mt_write_event(writer, hook, event, value, words, count);
    mt_leave(writer);
    return is_sent;
}

void mt_send_path_event(enum mt_event event, const char *path) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    uint64_t *record = mt_reserve(&writer->ring, 3 + mt_text_words(MT_MAX_TEXT_BYTES));
    if (record) {
        record[2] = (uint64_t)event << MT_EVENT_SHIFT;
        mt_publish(&writer->ring, record, MT_RECORD_EVENT, (size_t)(mt_put_path(record + 3, path) - record), 0);
    }
    mt_leave(writer);
}
