#include "guard_block.h"

#include "record_event.h"
#include "sys_memory.h"

void mt_report_damage(const struct mt_inspection *inspection, uintptr_t address, struct mt_guarded_block block) {
    uint64_t words[] = {inspection->notice | MT_ACCESS_WRITES | (block.is_freed ? MT_ACCESS_FREED : 0), 0, block.start};
    if (inspection->writer)
        mt_write_event(inspection->writer, inspection->hook, MT_EVENT_BAD_ACCESS, address, words, mt_count(words));
}

void mt_claim_for_guards(struct mt_thread_writer *writer, const void *start, size_t bytes) {
    if (writer)
        mt_write_words(&writer->ring, MT_RECORD_CLAIM, (uintptr_t)start, (uintptr_t)start + bytes, MT_OWNER_ALLOCATOR);
}

void *mt_map_for_guards(struct mt_thread_writer *writer, size_t bytes, int protection) {
    void *start = mt_map_own(bytes, protection, -1, 0);
    if (start)
        mt_claim_for_guards(writer, start, bytes);
    return start;
}
