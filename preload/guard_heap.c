#include "guard.h"

#include "record_event.h"

bool mt_has_guards;

void mt_report_access(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access) {
    mt_send_event(hook, MT_EVENT_BAD_ACCESS, address, (uint64_t[]){access, bytes, 0}, 3);
}
