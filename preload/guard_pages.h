/* Blocks that end against a guard page, and are inaccessible after their free. They lie in one reserved area. */
#pragma once

#include "guard_block.h"

MT_EXTERN const struct mt_block_kind mt_paged_blocks;
/* How many are live. */
MT_EXTERN uint32_t mt_paged_count;

MT_INLINE bool mt_is_paged(uintptr_t address) {
    return mt_within(mt_state.guards.pages, address);
}

/* Reserves the area, and notes it in mt_state. If that fails, no block gets a guard page. */
void mt_prepare_guard_pages(struct mt_thread_writer *writer);

/* Returns a block of zeros, or NULL if it cannot have a guard page. */
void *mt_allocate_paged(size_t size, size_t alignment);

/* Gives the memory of all freed blocks back to the kernel. Returns whether there was any. */
bool mt_discard_freed_pages(void);

/* Calls `visit` for each live block, other than those that are condemned. */
void mt_visit_paged_blocks(void (*visit)(struct mt_guarded_block block, const void *argument), const void *argument);

/* Like mt_open_guard_page, for an address in the area. */
bool mt_open_page(uintptr_t address);
