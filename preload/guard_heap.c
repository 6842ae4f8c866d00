#include "guard_heap.h"

#include <string.h>

#include "guard.h"
#include "guard_budget.h"
#include "guard_chunks.h"
#include "guard_pages.h"
#include "guard_shadow.h"
#include "guard_slabs.h"
#include "guard_watch.h"
#include "libc_next.h"
#include "record_event.h"

bool mt_has_guards;

/* Another allocator has functions of its own that take a block, and they would not know ours. */
bool mt_start_guards(void) {
    struct mt_thread_writer *writer = mt_next.is_libc ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return false;
    mt_prepare_chunks();
    mt_prepare_guard_pages(writer);
    mt_has_guards = true;
    mt_state.guards.is_on = true;
    mt_state.process->guards = mt_state.guards;
    mt_review_plainness(writer);
    mt_leave(writer);
    return true;
}

static void *allocate_paged(const struct mt_inspection *call, size_t size, size_t alignment) {
    void *block = mt_allocate_paged(size, alignment);
    if (!block)
        return NULL;
    mt_add(&mt_state.process->guards.page_blocks, 1);
    return mt_state.sampled ? block : mt_watch_edges(call->hook, mt_disguise(block), size);
}

void *mt_allocate_guarded(const struct mt_inspection *call, size_t size, size_t alignment, unsigned char fill,
                          bool *is_filled) {
    bool deserves_page = call->writer && mt_deserves_page(call->writer, call->hook, size);
    void *block = mt_unlikely(deserves_page) ? allocate_paged(call, size, alignment) : NULL;
    *is_filled = !fill;
    if (mt_unlikely(block) || mt_state.sampled)
        return block;
    if (call->writer && size <= MT_MAX_SLAB_BLOCK && alignment == MT_GRANULE)
        block = mt_allocate_in_slab(call, size, fill);
    *is_filled = block;
    return mt_likely(block) ? block : mt_allocate_in_chunk(call->writer, size, alignment, is_filled);
}

MT_INLINE const struct mt_block_kind *kind_at(uintptr_t address) {
    return mt_leaf_of(address) == MT_SLAB_LEAF ? &mt_slab_blocks
           : mt_is_paged(address)              ? &mt_paged_blocks
                                               : &mt_chunk_blocks;
}

struct mt_guarded_block mt_guarded_block_at(uintptr_t start) {
    struct mt_guarded_block block = kind_at(start)->near(start);
    return block.start == start ? block : (struct mt_guarded_block){0};
}

bool mt_may_be_unguarded(uintptr_t address) {
    return kind_at(address) == &mt_chunk_blocks && !mt_find_bad_byte((const void *)address, 1) &&
           (mt_state.sampled || !mt_is_on() || mt_is_new_child() ||
            mt_load(&mt_state.process->flags) & MT_FLAG_UNKNOWN_BLOCKS);
}

void mt_free_guarded_block(const struct mt_inspection *call, struct mt_guarded_block block) {
    if (mt_unlikely(mt_is_paged(block.start)))
        mt_unwatch_edges((const void *)block.start);
    kind_at(block.start)->free(call, block);
}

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
    struct mt_guarded_block block = kind_at(address)->near(address);
    if (block.start && access & MT_ACCESS_WRITES)
        kind_at(address)->condemn(block.start);
    uint64_t words[4 + NAME_WORDS] = {access | (block.is_freed ? MT_ACCESS_FREED : 0), bytes, block.start};
    uint64_t *end = function ? mt_put_text(words + 3, function, strnlen(function, 8 * NAME_WORDS)) : words + 3;
    mt_send_event(hook, MT_EVENT_BAD_ACCESS, address, words, (size_t)(end - words));
}

void mt_report_access(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access) {
    mt_report_call(hook, address, bytes, access, NULL);
}

void mt_check_guards(void) {
    mt_unwatch_all();
    const struct mt_inspection inspection = {mt_has_guards ? mt_enter(MT_THIS_FRAME) : NULL, NULL, MT_NOTICE_END};
    if (!inspection.writer)
        return;
    mt_paged_blocks.check_all(&inspection);
    mt_slab_blocks.check_all(&inspection);
    mt_chunk_blocks.check_all(&inspection);
    mt_leave(inspection.writer);
}
