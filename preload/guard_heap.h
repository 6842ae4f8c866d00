/* The guarded heap as an allocator: it chooses between the kinds of block. */
#pragma once

#include "guard_block.h"

/* Turns the guards on, unless the program has another allocator than libc's. Returns whether it did. */
bool mt_start_guards(void);

/* Returns a block, or NULL. The alignment is a power of two, and at least MT_GRANULE. Sets *is_filled if every byte of
 * the block has the value `fill`. A sampled run gets only blocks with a guard page, and a call with no writer none. */
void *mt_allocate_guarded(const struct mt_inspection *call, size_t size, size_t alignment, unsigned char fill,
                          bool *is_filled);

/* Returns the block, live or freed, that starts at an address. */
struct mt_guarded_block mt_guarded_block_at(uintptr_t start);

/* Tells whether an address at which no guarded block starts may be a block that libc has allocated without guards. */
bool mt_may_be_unguarded(uintptr_t address);

/* Checks and frees a live block. */
void mt_free_guarded_block(const struct mt_inspection *call, struct mt_guarded_block block);
