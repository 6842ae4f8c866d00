#include "guard_access.h"

#include <string.h>

#include "guard.h"
#include "record_event.h"

bool mt_open_guard_page(uintptr_t address) {
    return mt_is_paged(address) && mt_open_page(address);
}

uintptr_t mt_find_bad_byte(const void *range, size_t bytes) {
    uintptr_t start = (uintptr_t)range;
    const uint8_t *leaf = mt_leaf_of(start);
    if (mt_unlikely(!bytes))
        return 0;
    if (leaf == MT_SLAB_LEAF)
        return mt_slab_blocks.find_bad_byte(start, bytes);
    if (mt_is_paged(start))
        return mt_paged_blocks.find_bad_byte(start, bytes);
    return !leaf || mt_is_plain_and_short(leaf, start, bytes) ? 0 : mt_chunk_blocks.find_bad_byte(start, bytes);
}

void mt_report_call(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access,
                    const char *function) {
    enum { NAME_WORDS = 3 };
    struct mt_guarded_block block = mt_kind_at(address)->near(address);
    if (block.start && access & MT_ACCESS_WRITES)
        mt_kind_at(address)->condemn(block.start);
    uint64_t words[4 + NAME_WORDS] = {access | (block.is_freed ? MT_ACCESS_FREED : 0), bytes, block.start};
    uint64_t *end = function ? mt_put_text(words + 3, function, strnlen(function, 8 * NAME_WORDS)) : words + 3;
    mt_send_event(hook, MT_EVENT_BAD_ACCESS, address, words, (size_t)(end - words));
}

void mt_report_access(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access) {
    mt_report_call(hook, address, bytes, access, NULL);
}
