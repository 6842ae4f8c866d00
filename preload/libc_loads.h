/* Follows the loader as it adds and removes modules. There is no hook on dlopen, which would then search the wrong
 * module's RUNPATH. Instead, the loader's own calls to calloc and free tell what it is doing. */
#pragma once

#include "libc_next.h"

enum { MT_MAX_ALLOCATORS = 4 };

/* The loaded libraries whose private interface is hooked. A place is unused if its module is NULL. */
MT_EXTERN struct mt_allocator_module {
    const struct link_map *module;
    struct mt_range range;
} mt_allocator_modules[MT_MAX_ALLOCATORS];

/* Tells whether a call to calloc shows that the loader has mapped all the modules of a dlopen, and has relocated none
 * of them. The calling thread then holds the loader's lock. */
MT_INLINE bool mt_is_loading(size_t element_size, const void *caller) {
    return element_size == MT_LOADER_VERSION_BYTES && mt_within(mt_layout.loader, (uintptr_t)caller);
}

/* Returns each module once, or NULL if there is no new one. Call it only at start-up or when mt_is_loading. */
struct link_map *mt_next_new_module(void);
/* Call this with each block that the loader frees, which may be a module's link_map. */
void mt_forget_load(const void *block);

/* Tells whether an address is in an allocator other than libc's. */
bool mt_is_in_allocator(const void *address);
