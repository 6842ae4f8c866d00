#include "guard_heap.h"

#include "guard.h"
#include "guard_access.h"
#include "guard_budget.h"
#include "guard_chunks.h"
#include "guard_pages.h"
#include "guard_slabs.h"
#include "guard_watch.h"
#include "libc_next.h"

bool mt_has_guards;

/* Another allocator has functions of its own that take a block, and they would not know ours. */
bool mt_start_guards(void) {
    struct mt_thread_writer *writer = mt_next.is_libc ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return false;
    mt_unguarded = mt_next;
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

struct mt_guarded_block mt_guarded_block_at(uintptr_t start) {
    struct mt_guarded_block block = mt_kind_at(start)->near(start);
    return block.start == start ? block : (struct mt_guarded_block){0};
}

bool mt_may_be_unguarded(uintptr_t address) {
    return mt_kind_at(address) == &mt_chunk_blocks && !mt_find_bad_byte((const void *)address, 1) &&
           (mt_state.sampled || !mt_is_on() || mt_is_new_child() ||
            mt_load(&mt_state.process->flags) & MT_FLAG_UNKNOWN_BLOCKS);
}

void mt_free_guarded_block(const struct mt_inspection *call, struct mt_guarded_block block) {
    if (mt_unlikely(mt_is_paged(block.start)))
        mt_unwatch_edges((const void *)block.start);
    mt_kind_at(block.start)->free(call, block);
}

void mt_check_guards(void) {
    /* A crash in the check leads here again, and must then go on to end the process. */
    static MT_TLS bool is_checking;
    if (is_checking)
        return;
    mt_unwatch_all();
    const struct mt_inspection inspection = {mt_has_guards ? mt_enter(MT_THIS_FRAME) : NULL, NULL, MT_NOTICE_END};
    if (!inspection.writer)
        return;
    is_checking = true;
    mt_signal_fence();
    mt_paged_blocks.check_all(&inspection);
    mt_slab_blocks.check_all(&inspection);
    mt_chunk_blocks.check_all(&inspection);
    is_checking = false;
    mt_leave(inspection.writer);
}
