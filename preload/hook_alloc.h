/* What the allocation hooks do. The inline parts are a sampled run's whole cost for nearly every call.
 *
 * A hook must reach these functions by a tail call: each takes its own caller for the program's frame. */
#pragma once

#include "libc_next.h"
#include "record_sampled.h"

#pragma GCC visibility push(hidden)

extern MT_TLS struct mt_thread {
    /* The position of the next sampled byte. It is nonzero only once mt_next is valid, and never in exact mode, so
     * start-up, new threads and exact mode all fail the one test in mt_skips. */
    uint64_t budget;
    /* Counted in a sampled run only; in an exact one the collector sees them all. */
    uint64_t allocations;
    /* How many __lsan_disable calls are open. */
    unsigned disabled;
    /* From 1, in the order in which threads first take a lane. */
    uint32_t number;
} mt_thread;

/* Tells whether an allocation goes unrecorded, and counts it if so. */
MT_INLINE bool mt_skips(size_t size) {
    if (size >= mt_thread.budget)
        return false;
    mt_thread.budget -= size;
    mt_thread.allocations++;
    return true;
}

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

/* Brings calls that would pass the hooks by to them: those of RTLD_DEEPBIND plugins, and jemalloc's own interface. */
void mt_redirect_allocator(void);

#pragma GCC visibility pop
