/* The guarded heap as an allocator: it chooses between the two kinds of block. */
#pragma once

#include "guard_block.h"

/* Turns the guards on, unless the program has another allocator than libc's. Returns whether it did. */
bool mt_start_guards(void);

/* Returns a block with a guard page if it deserves one, or else NULL. The alignment is a power of two, and at least
 * MT_GRANULE. */
void *mt_allocate_if_deserving(const struct mt_inspection *call, size_t size, size_t alignment);

/* Returns the block, live or freed, that starts at an address. */
struct mt_guarded_block mt_guarded_block_at(uintptr_t start);

/* Tells whether an address at which no guarded block starts may be a block that libc has allocated without guards. */
bool mt_may_be_unguarded(uintptr_t address);

/* Checks and frees a live block. */
void mt_free_guarded_block(const struct mt_inspection *call, struct mt_guarded_block block);
