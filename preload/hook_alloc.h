/* What the allocation hooks do. For nearly every call in a sampled run, the two inline tests are the whole cost.
 *
 * A hook must reach the other functions by a tail call, because each starts the stack at its own caller. */
#pragma once

#include "libc_next.h"
#include "record_release.h"
#include "record_sampled.h"
#include "record_writer.h"

/* Tells whether an allocation can go straight to the real allocator, unrecorded. If so, it counts the allocation. */
MT_INLINE bool mt_skips(size_t size) {
    if (size >= mt_thread.budget)
        return false;
    mt_thread.budget -= size;
    mt_thread.allocations++;
    return true;
}

/* Tells whether a free can go straight to the real allocator, unrecorded. */
MT_INLINE bool mt_skips_free(const void *block, const void *caller) {
    return (uintptr_t)caller - mt_slow_callers.start >= mt_slow_callers.span && !*mt_filter_cell(block);
}

void *mt_malloc(size_t size);
void *mt_calloc(size_t count, size_t size);
void *mt_realloc(void *block, size_t size, enum mt_function function);
/* For aligned_alloc, memalign, valloc and pvalloc. */
void *mt_memalign(size_t alignment, size_t size, enum mt_function function);
int mt_posix_memalign(void **result, size_t alignment, size_t size);
/* For every operator new. The alignment is 0 in the forms that have none. */
void *mt_new(size_t size, size_t alignment, enum mt_function function);
void mt_free(void *block);
/* For every operator delete, with its release word. */
void mt_delete(void *block, uint64_t word);

/* ---- For hooks that call an allocator themselves. Each stack starts at the caller of the frame `hook`. ---- */

/* In an exact run, clears [offset, size) of a block. Returns the block. */
void *mt_clear_new_bytes(void *block, size_t offset, size_t size);

/* Call this after the allocator has returned the block. */
void mt_record_new_block(const struct mt_frame_link *hook, void *disguised, size_t size, enum mt_function function);
/* Call this before the allocator frees the block, with the call's release word. */
void mt_record_free(const struct mt_frame_link *hook, void *block, uint64_t word);

struct mt_resizer {
    /* Calls the allocator, and returns the new block or NULL. It must not throw. */
    void *(*resize)(void *argument);
    void *argument;
    /* Whether the old block is gone when there is no new one. */
    bool frees_without_result;
};

/* Runs the resizer between the records of the old block and the new one, and returns its result. */
void *mt_record_resize(const struct mt_frame_link *hook, void *block, size_t size, enum mt_function function,
                       const struct mt_resizer *resizer);
