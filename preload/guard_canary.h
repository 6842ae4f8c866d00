/* Blocks from libc's allocator that have a canary on each side, and wait in a quarantine after their free.
 *
 * Unlike the hooks, these functions leave copies of a block's address in their frames. Their callers clear those. */
#pragma once

#include "guard_block.h"

/* Takes libc's functions from mt_next. Call it before any of those is replaced. */
void mt_prepare_canaries(void);

/* Returns a block, or NULL. The alignment is a power of two, and at least MT_GRANULE. Sets *is_fresh if the block is
 * known to hold only zeros. */
void *mt_allocate_with_canaries(struct mt_thread_writer *writer, size_t size, size_t alignment, bool *is_fresh);

/* Returns the block, live or freed, that starts at an address. */
struct mt_guarded_block mt_canary_block_at(uintptr_t start);
/* Returns the block in or beside which a bad address lies. */
struct mt_guarded_block mt_canary_block_near(uintptr_t address);

/* Checks a live block, and puts it in the quarantine. */
void mt_free_with_canaries(const struct mt_inspection *inspection, struct mt_guarded_block block);

/* Has libc resize a large block, which may need no copy. Returns NULL, and leaves the block alone, if it has not. */
void *mt_grow_with_canaries(const struct mt_inspection *inspection, struct mt_guarded_block block, size_t size);

/* Notes that a write to or beside a block has been reported. The block is neither checked nor reused after that. */
void mt_condemn_canary_block(uintptr_t start);

/* Checks every live block, and every block in the quarantine. Other threads may be running. */
void mt_check_canaries(const struct mt_inspection *inspection);

/* Returns the size of the chunks in the quarantine, as libc counts them. */
size_t mt_quarantined_bytes(void);

/* Like mt_find_bad_byte, for these blocks alone. */
uintptr_t mt_find_bad_byte_by_shadow(uintptr_t start, uintptr_t end);
