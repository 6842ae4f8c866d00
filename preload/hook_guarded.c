#include "hook_guarded.h"

#include <string.h>

#include "guard_calls.h"
#include "guard_chunks.h"
#include "guard_heap.h"
#include "guard_pages.h"
#include "guard_slabs.h"
#include "hook_clear.h"
#include "hook_mallinfo.h"
#include "libc_rebind.h"
#include "life_exit.h"
#include "record_free.h"

static const struct mt_inspection unrecorded = {NULL, NULL, MT_NOTICE_FREE};

/* Defines a function that clears the stack below its caller, where a block's address could stay and hide a leak. It
 * returns its argument. */
#define DEFINE_CLEARER(name, bytes)                                                                                    \
    static __attribute__((noinline)) void *name(void *block) {                                                         \
        char frames[bytes];                                                                                            \
        _Pragma("GCC unroll 32") for (size_t i = 0; i < sizeof frames; i += MT_CLEAR_UNIT)                             \
            __builtin_memset(frames + i, 0, MT_CLEAR_UNIT);                                                            \
        __asm__ volatile("" : : "r"(frames) : "memory");                                                               \
        return block;                                                                                                  \
    }
/* The frames of the guarded heap reach no deeper than this, unless it reports something. mt_free_in_slab has one. */
DEFINE_CLEARER(clear_frames, 384)
DEFINE_CLEARER(clear_one_frame, 96)

static __attribute__((noinline)) void *allocate(const struct mt_inspection *call, size_t size, size_t alignment,
                                                unsigned char fill) {
    if (alignment > SIZE_MAX / 2)
        return mt_unguarded.memalign(alignment, size);
    alignment = alignment <= MT_GRANULE ? MT_GRANULE : 2UL << (63 - __builtin_clzl(alignment - 1));
    bool is_filled;
    void *block = mt_allocate_guarded(call, size, alignment, fill, &is_filled);
    if (!block || is_filled)
        return block;
    return fill ? libc_memset(block, fill, size) : mt_clear_between(block, 0, size, 0);
}

static __attribute__((noinline)) void release(const struct mt_inspection *call, void *start) {
    struct mt_guarded_block block = mt_guarded_block_at((uintptr_t)start);
    if (mt_likely(block.start && !block.is_freed))
        mt_free_guarded_block(call, block);
    else if (mt_may_be_unguarded((uintptr_t)start))
        mt_unguarded.free(start);
    else
        mt_record_refusal(start, MT_RELEASER_FREE);
}

static __attribute__((noinline)) void *resize(const struct mt_inspection *call, void *start, size_t size,
                                              bool is_recorded) {
    struct mt_guarded_block old = mt_guarded_block_at((uintptr_t)start);
    if (mt_unlikely(start && (!old.start || old.is_freed))) {
        if (mt_may_be_unguarded((uintptr_t)start))
            return mt_unguarded.realloc(start, size);
        mt_record_refusal(start, MT_RELEASER_REALLOC);
        return NULL;
    }
    void *block = mt_resize_chunk(call, old, size);
    if (block)
        return mt_clear_between(block, old.size, size, mt_state.fill);
    /* As in libc, a block that is resized to nothing is freed. */
    if (size || !start) {
        block = allocate(is_recorded ? call : &unrecorded, size, 0, mt_state.fill);
        block = !block && mt_state.sampled ? mt_unguarded.malloc(size) : block;
        if (!block || !start)
            return block;
        memcpy(block, start, size < old.size ? size : old.size);
    }
    mt_free_guarded_block(call, old);
    return block;
}

void *mt_guarded_malloc(const struct mt_inspection *call, size_t size, size_t alignment, bool is_zeroed) {
    return clear_frames(allocate(call, size, alignment, is_zeroed ? 0 : mt_state.fill));
}

void *mt_guarded_realloc(const struct mt_inspection *call, void *block, size_t size, bool is_recorded) {
    return clear_frames(resize(call, block, size, is_recorded));
}

void mt_guarded_free(const struct mt_inspection *call, void *block) {
    if (mt_free_in_slab(call, (uintptr_t)block)) {
        clear_one_frame(NULL);
    } else {
        release(call, block);
        clear_frames(NULL);
    }
}

/* ---- For the calls that pass the hooks by: those of a sampled run, and all once tracking has ended ---- */

MT_INLINE bool is_libcs(const void *block) {
    return mt_state.sampled && !mt_is_paged((uintptr_t)block);
}

static void free_any(void *block) {
    if (is_libcs(block))
        mt_unguarded.free(block);
    else if (block)
        mt_guarded_free(&unrecorded, block);
}

static void *realloc_any(void *block, size_t size) {
    return is_libcs(block) ? mt_unguarded.realloc(block, size) : mt_guarded_realloc(&unrecorded, block, size, false);
}

/* A guarded block has no bytes to spare. */
static size_t usable_size_of_any(void *start) {
    struct mt_guarded_block block = mt_guarded_block_at((uintptr_t)start);
    if (block.start)
        return block.is_freed ? 0 : block.size;
    return mt_may_be_unguarded((uintptr_t)start) ? mt_unguarded.malloc_usable_size(start) : 0;
}

void mt_guard_heap(void) {
    if (!mt_start_guards())
        return;
    mt_next.free = free_any;
    mt_next.realloc = realloc_any;
    mt_next.malloc_usable_size = usable_size_of_any;
    mt_before_last_scan = mt_check_guards;
    /* A module may look this up in libc itself. The hooks have the functions that allocate and free in the same way. */
    mt_rebind_definitions(mt_libc, &(struct mt_rebinding){"malloc_usable_size", usable_size_of_any}, 1);
    mt_hook_mallinfo();
    if (!mt_state.sampled)
        mt_check_libc_calls();
}
