/* The functions that the hooks stand in front of. */
#pragma once

#include "libc_modules.h"

#pragma GCC visibility push(hidden)

/* Valid once mt_start has been called. */
extern struct mt_allocator {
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
    struct link_map *module;
    bool is_libc;
    /* A minimal allocator leaves calloc or malloc_usable_size to libc, whose answers are not for its blocks. */
    bool is_complete;
} mt_next;

extern struct mt_layout mt_layout;
extern struct link_map *mt_libc;
/* Modules up to this one were there from the start and are never unloaded, so any thread may walk them. */
extern struct link_map *mt_last_initial_module;
/* The mt_flag that says why the program's allocations do not pass through the hooks, or 0. */
extern uint32_t mt_bypass;

/* Fills all of the above. */
void mt_find_next(void);
/* Returns the first definition among the initial modules, this library's aside. */
struct mt_definition mt_find_initial(struct link_map *from, const char *name);

void *mt_next_function(void **cache, const char *name);
/* The next definition of a function that is not on a hot path, looked up on first use. */
#define MT_NEXT(name)                                                                                                  \
    ({                                                                                                                 \
        static void *cache;                                                                                            \
        (__typeof__(&name))mt_next_function(&cache, #name);                                                            \
    })

#pragma GCC visibility pop
