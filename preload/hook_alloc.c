#include "hook_alloc.h"

#include "hook_clear.h"
#include "hook_operators.h"
#include "life_join.h"
#include "record_alloc.h"
#include "wire_modules.h"

enum { MAX_HOLD_MS = 1000 };
/* From this size on, only an allocator other than glibc itself knows which pages are fresh. */
enum { LARGE_BLOCK = 1 << 18 };

MT_INLINE void *call_allocator(enum mt_function function, size_t alignment, size_t size) {
    switch (function) {
    case MT_FUNCTION_ALIGNED_ALLOC:
        return mt_next.aligned_alloc(alignment, size);
    case MT_FUNCTION_MEMALIGN:
        return mt_next.memalign(alignment, size);
    case MT_FUNCTION_VALLOC:
        return mt_next.valloc(size);
    case MT_FUNCTION_PVALLOC:
        return mt_next.pvalloc(size);
    default:
        /* An aligned new asks as libstdc++'s does. */
        return !alignment ? mt_next.malloc(size)
                          : mt_next.aligned_alloc(alignment, size > PTRDIFF_MAX ? size : mt_round_up(size, alignment));
    }
}

MT_INLINE void *allocate_cleared(enum mt_function function, size_t alignment, size_t size) {
    if (mt_unlikely(mt_state.sampled))
        return call_allocator(function, alignment, size);
    if (mt_unlikely(size >= LARGE_BLOCK) && !mt_next.is_libc && mt_next.is_complete && !alignment)
        return mt_next.calloc(1, size);
    void *block = call_allocator(function, alignment, size);
    if (mt_likely(block))
        mt_clear_block(block, 0, size);
    return block;
}

/* Once tracking is off, allocations take the same short way as unsampled ones. */
static MT_COLD void skip_from_now_on(void) {
    if (mt_load(&mt_state.phase) == MT_OFF)
        mt_thread.budget = INT64_MAX;
}

MT_INLINE void *allocate(enum mt_function function, size_t alignment, size_t size, const struct mt_frame_link *hook) {
    struct mt_thread_writer *writer = mt_enter(hook);
    if (mt_unlikely(!writer)) {
        skip_from_now_on();
        return call_allocator(function, alignment, size);
    }
    struct mt_draft draft = mt_begin_allocation(writer, size, hook);
    void *block = allocate_cleared(function, alignment, size);
    mt_end_allocation(writer, draft, block, size, function);
    mt_leave(writer);
    return block;
}

void *mt_malloc(size_t size) {
    return allocate(MT_FUNCTION_MALLOC, 0, size, MT_THIS_FRAME);
}

void *mt_memalign(size_t alignment, size_t size, enum mt_function function) {
    /* pvalloc's rounding is the program's to use. */
    if (function == MT_FUNCTION_PVALLOC && size <= PTRDIFF_MAX)
        size = mt_round_up(size, MT_PAGE);
    return allocate(function, alignment, size, MT_THIS_FRAME);
}

/* The C++ runtime calls the new-handler or throws, so no lane may be held meanwhile. If it gets a block after all, it
 * may have come from malloc or from past the hooks; the collector takes a second record of it for a replacement. */
static MT_COLD void *retry_new(size_t size, size_t alignment, enum mt_function function,
                               const struct mt_frame_link *hook) {
    void *block = mt_call_runtime_new(size, alignment, function);
    struct mt_thread_writer *writer = block && !mt_next.is_libc ? mt_enter(hook) : NULL;
    if (writer) {
        mt_end_allocation(writer, mt_begin_allocation(writer, size, hook), block, size, function);
        mt_leave(writer);
    }
    return block;
}

void *mt_new(size_t size, size_t alignment, enum mt_function function) {
    void *block = mt_skips(size) ? call_allocator(MT_FUNCTION_NEW, alignment, size)
                                 : allocate(function, alignment, size, MT_THIS_FRAME);
    return mt_likely(block) ? block : retry_new(size, alignment, function, MT_THIS_FRAME);
}

void *mt_calloc(size_t count, size_t size) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (mt_unlikely(!writer))
        return mt_next.calloc(count, size);
    /* If the product overflows, the call fails and the size is never read. */
    struct mt_draft draft = mt_begin_allocation(writer, count * size, MT_THIS_FRAME);
    void *block = mt_next.calloc(count, size);
    mt_end_allocation(writer, draft, block, count * size, MT_FUNCTION_CALLOC);
    mt_leave(writer);
    return block;
}

int mt_posix_memalign(void **result, size_t alignment, size_t size) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (mt_unlikely(!writer))
        return mt_next.posix_memalign(result, alignment, size);
    struct mt_draft draft = mt_begin_allocation(writer, size, MT_THIS_FRAME);
    int error = mt_next.posix_memalign(result, alignment, size);
    void *block = error ? NULL : *result;
    if (block && !mt_state.sampled)
        mt_clear_block(block, 0, size);
    mt_end_allocation(writer, draft, block, size, MT_FUNCTION_POSIX_MEMALIGN);
    mt_leave(writer);
    return error;
}

void *mt_realloc(void *old, size_t size, enum mt_function function) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (mt_unlikely(!writer))
        return mt_next.realloc(old, size);
    if (mt_unlikely(mt_load(&mt_state.process->holds_reallocs)))
        mt_futex_wait(&mt_state.process->holds_reallocs, 1, MAX_HOLD_MS);
    bool clears = !mt_state.sampled && (mt_next.is_complete || !old);
    size_t old_usable = old && clears ? mt_next.malloc_usable_size(old) : 0;
    bool released = old && mt_record_release(writer, old, MT_RECORD_REALLOC_FREE, MT_THIS_FRAME);
    struct mt_draft draft = mt_begin_allocation(writer, size, MT_THIS_FRAME);
    void *block = mt_next.realloc(old, size);
    /* A block that shrinks keeps stale bytes at its end, which it could grow over again. */
    if (block && clears)
        mt_clear_block(block, old_usable < size ? old_usable : size, size);
    mt_end_allocation(writer, draft, block, size, function);
    if (mt_unlikely(!block) && released)
        mt_settle_realloc(writer, old, size != 0);
    mt_leave(writer);
    return block;
}

/* The loader frees a module's link_map right after it unmaps the module, before another can take its addresses. */
static MT_COLD void notice_unload(struct mt_thread_writer *writer, const void *block) {
    struct mt_range range = mt_forget_module(block);
    if (!range.end)
        return;
    mt_forget_rules(range);
    mt_write_value(&writer->ring, MT_RECORD_UNLOAD, range.start);
}

void mt_free(void *block) {
    if (!block)
        return;
    bool from_loader = mt_within(mt_layout.loader, (uintptr_t)__builtin_return_address(0));
    bool matters = mt_likely(!mt_state.sampled) || from_loader || mt_is_sampled(block);
    struct mt_thread_writer *writer = mt_likely(matters) ? mt_enter(MT_THIS_FRAME) : NULL;
    if (mt_unlikely(!writer)) {
        mt_next.free(block);
        return;
    }
    if (mt_unlikely(from_loader))
        notice_unload(writer, block);
    mt_record_release(writer, block, MT_RECORD_FREE, MT_THIS_FRAME);
    /* Still inside the lane, so that a stop never parks a thread that holds the allocator's lock. */
    mt_next.free(block);
    mt_leave(writer);
}
