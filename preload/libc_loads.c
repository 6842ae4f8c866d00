#include "libc_loads.h"

struct mt_allocator_module mt_allocator_modules[MT_MAX_ALLOCATORS];
/* The loader appends to its list, so the modules after this one are new. */
static struct link_map *last_known;

struct link_map *mt_next_new_module(void) {
    struct link_map *module = last_known ? last_known->l_next : mt_executable();
    if (module)
        mt_store(&last_known, module);
    return module;
}

/* The loader frees a link_map right after it has taken it out of the list, so the link to the one before still holds.
 */
void mt_forget_load(const void *block) {
    if (block == mt_load(&last_known))
        mt_store(&last_known, last_known->l_prev);
    for (size_t i = 0; i < MT_MAX_ALLOCATORS; i++)
        if (block == mt_allocator_modules[i].module)
            mt_allocator_modules[i] = (struct mt_allocator_module){0};
}

bool mt_is_in_allocator(const void *address) {
    for (size_t i = 0; i < MT_MAX_ALLOCATORS; i++)
        if (mt_within(mt_allocator_modules[i].range, (uintptr_t)address))
            return true;
    return !mt_next.is_libc && mt_within(mt_layout.allocator, (uintptr_t)address);
}
