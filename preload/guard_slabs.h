/* Small blocks with canaries. They lie side by side in slabs, each of which has slots of one size.
 *
 * A thread sweeps through the slabs of a size in turn, and takes the freed slots that it passes. So a freed block waits
 * in quarantine until a sweep comes round again. It also makes consecutive blocks neighbours. A quarantine in front of
 * libc's allocator scatters them, and the cache misses then cost several times what a program does. */
#pragma once

#include "guard_block.h"

enum { MT_MAX_SLAB_BLOCK = 1024 };

MT_EXTERN const struct mt_block_kind mt_slab_blocks;

/* Returns a block that is filled with a byte, or NULL if there is no memory for a slab. The call must have a writer. */
void *mt_allocate_in_slab(const struct mt_inspection *call, size_t size, unsigned char fill);

/* A shortcut for the common free. Returns false, and does nothing, unless a live block of a slab starts there. */
bool mt_free_in_slab(const struct mt_inspection *inspection, uintptr_t start);

/* Returns the bytes of all slabs, and of the live blocks in them. */
void mt_measure_slabs(size_t *all_bytes, size_t *live_bytes);
