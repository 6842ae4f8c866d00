/* The real functions that the hooks forward to, and the layout of the process that is found along with them. */
#pragma once

#include "libc_modules.h"

/* The real allocator. It is valid once mt_start has run. */
MT_EXTERN struct mt_allocator {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    size_t (*malloc_usable_size)(void *);
    /* The module that defines malloc. */
    struct link_map *module;
    /* Whether every function above is libc's own. */
    bool is_libc;
    /* Whether that module also defines calloc and malloc_usable_size. A minimal allocator leaves them to libc, whose
     * versions do not work on its blocks. */
    bool is_complete;
} mt_next;

MT_EXTERN struct mt_layout mt_layout;
/* The mt_flag that says why the program's allocations do not pass through the hooks, or 0. */
MT_EXTERN uint32_t mt_bypass;

/* Sets the variables above, and prepares the rest of the libc layer. */
void mt_find_next(void);

void *mt_next_function(void **cache, const char *name);
/* The next definition of a function after ours, looked up on first use. It is not for hot paths. */
#define MT_NEXT(name)                                                                                                  \
    ({                                                                                                                 \
        static void *cache;                                                                                            \
        (__typeof__(&name))mt_next_function(&cache, #name);                                                            \
    })
