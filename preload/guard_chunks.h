/* Blocks with canaries that are too large or too aligned for a slab. Each lies in a chunk from libc's allocator, and
 * waits in a queue after its free. */
#pragma once

#include "guard_block.h"
#include "libc_next.h"

MT_EXTERN const struct mt_block_kind mt_chunk_blocks;

/* libc's allocator: mt_next as it was when the guards started, before any of its functions was replaced. */
MT_EXTERN struct mt_allocator mt_unguarded;

/* Returns a block, or NULL. The alignment is a power of two, and at least MT_GRANULE. Sets *is_fresh if the block is
 * known to hold only zeros. */
void *mt_allocate_in_chunk(struct mt_thread_writer *writer, size_t size, size_t alignment, bool *is_fresh);

/* Has libc resize a large block, which may need no copy. Returns NULL, and leaves the block alone, if it has not. */
void *mt_resize_chunk(const struct mt_inspection *inspection, struct mt_guarded_block block, size_t size);

/* Returns the size of the chunks in quarantine, as libc counts them. */
size_t mt_quarantined_bytes(void);
