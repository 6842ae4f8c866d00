#include "guard_block.h"

#include "record_event.h"
#include "sys_memory.h"

uintptr_t mt_first_damage(uintptr_t start, uintptr_t end) {
    while (start < end) {
        if (start % 8 == 0 && end - start >= 8 && *(const uint64_t *)start == MT_CANARY_WORD)
            start += 8;
        else if (*(const uint8_t *)start == MT_CANARY)
            start++;
        else
            return start;
    }
    return 0;
}

void mt_report_damage(const struct mt_inspection *inspection, uintptr_t address, struct mt_guarded_block block) {
    uint64_t words[] = {inspection->notice | MT_ACCESS_WRITES | (block.is_freed ? MT_ACCESS_FREED : 0), 0, block.start};
    if (inspection->writer)
        mt_write_event(inspection->writer, inspection->hook, MT_EVENT_BAD_ACCESS, address, words, mt_count(words));
}

void *mt_map_for_guards(struct mt_thread_writer *writer, size_t bytes, int protection) {
    char *start = mt_map_own(bytes, protection, -1, 0);
    if (start && writer)
        mt_write_words(&writer->ring, MT_RECORD_CLAIM, (uintptr_t)start, (uintptr_t)start + bytes, MT_OWNER_ALLOCATOR);
    return start;
}
