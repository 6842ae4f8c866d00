#include "hook_lsan.h"

#include "life_join.h"
#include "life_request.h"
#include "record_writer.h"

void mt_ignore_block(const void *inside) {
    struct mt_thread_writer *writer = (uintptr_t)inside >> (64 - MT_VALUE_SHIFT) ? NULL : mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_write_value(&writer->ring, MT_RECORD_IGNORE, (uintptr_t)inside);
    mt_leave(writer);
}

void mt_change_root_region(const void *start, size_t bytes, bool add) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_write_words(&writer->ring, MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, add);
    mt_leave(writer);
}

bool mt_check_now(enum mt_request request) {
    return mt_is_tracking() && mt_is_tracked_process() && mt_request_scan(request, 0) != 0;
}
