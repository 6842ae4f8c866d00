#include "record_loops.h"

#include <string.h>

void mt_record_mark(struct mt_thread_writer *writer, enum mt_record type, const char *loop) {
    struct mt_kept_mark *mark = &writer->mark;
    size_t length = strnlen(loop, MT_MAX_NAME_BYTES);
    memcpy(mark->loop, loop, length);
    mark->loop[length] = 0;
    mark->is_kept = true;
    mark->type = type;
    mark->iterations += type == MT_RECORD_LOOP_END;
    if (!mt_state.sampled || mt_has_spare_room(&writer->ring))
        mt_send_kept_mark(writer);
}

bool mt_send_kept_mark(struct mt_thread_writer *writer) {
    struct mt_kept_mark *mark = &writer->mark;
    if (!mark->is_kept)
        return true;
    uint32_t iterations = mark->type == MT_RECORD_LOOP_END ? mark->iterations : 0;
    if (!mt_write_value_and_text(&writer->ring, mark->type, iterations, mark->loop))
        return false;
    mark->iterations -= iterations;
    mark->is_kept = false;
    return true;
}
