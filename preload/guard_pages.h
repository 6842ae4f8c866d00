/* Blocks that end against a guard page, and are inaccessible after their free. They lie in one reserved area.
 *
 * Unlike the hooks, these functions leave copies of a block's address in their frames. Their callers clear those. */
#pragma once

#include "guard_block.h"

/* Each such block takes a page of memory and two of the kernel's mappings, of which a process may have some 65,000. */
enum { MT_MAX_PAGED_BLOCKS = 4096 };

/* How many are live. */
MT_EXTERN uint32_t mt_paged_blocks;

MT_INLINE bool mt_is_paged(uintptr_t address) {
    return mt_within(mt_state.guards.pages, address);
}

/* Reserves the area, and notes it in mt_state. If that fails, no block gets a guard page. */
void mt_prepare_guard_pages(struct mt_thread_writer *writer);

/* Returns a block of zeros, or NULL if it cannot have a guard page. */
void *mt_allocate_paged(size_t size, size_t alignment);

/* Returns the block, live or freed, in or beside which an address of the area lies. */
struct mt_guarded_block mt_paged_block_near(uintptr_t address);

/* Checks a live block's canaries, and makes it inaccessible. */
void mt_free_paged(const struct mt_inspection *inspection, struct mt_guarded_block block);

/* Gives the memory of all freed blocks back to the kernel. Returns whether there was any. */
bool mt_discard_freed_pages(void);

/* Calls `visit` for each live block, other than those that are condemned. */
void mt_visit_paged_blocks(void (*visit)(struct mt_guarded_block block, const void *argument), const void *argument);

/* These are like their twins in guard_canary.h and guard.h. */
void mt_condemn_paged_block(uintptr_t start);
void mt_check_paged_blocks(const struct mt_inspection *inspection);
bool mt_open_page(uintptr_t address);
