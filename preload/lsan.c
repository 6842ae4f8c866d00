#include "lsan.h"

#include "dialogue.h"
#include "lane.h"
#include "start.h"

void mt_ignore_block(const void *inside) {
    struct mt_lane *lane = (uintptr_t)inside >> (64 - MT_VALUE_SHIFT) ? NULL : mt_enter(MT_THIS_FRAME);
    if (!lane)
        return;
    mt_write_value(&lane->writer, MT_RECORD_IGNORE, (uintptr_t)inside);
    mt_leave(lane);
}

void mt_change_root_region(const void *start, size_t bytes, bool add) {
    struct mt_lane *lane = mt_enter(MT_THIS_FRAME);
    if (!lane)
        return;
    mt_write_words(&lane->writer, MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, add);
    mt_leave(lane);
}

bool mt_check_now(enum mt_request request) {
    return mt_is_tracking() && mt_is_tracked_process() && mt_request_scan(request, 0) != 0;
}
