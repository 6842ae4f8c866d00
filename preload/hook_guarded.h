/* The standard functions of an allocator, on top of the guarded heap. The hooks call these in place of libc's when
 * mt_has_guards is set. They clear new blocks in an exact run, and leave no block's address on the stack.
 *
 * A bad free is not passed on to libc, so the program goes on. The collector reports it from the hook's record. */
#pragma once

#include "guard.h"
#include "guard_block.h"

/* Call this once, as the library starts. */
void mt_guard_heap(void);

/* An alignment of 0 stands for malloc's, and any other is rounded up to a power of two. In a sampled run, this returns
 * NULL for a block that gets no guards. */
void *mt_guarded_malloc(const struct mt_inspection *call, size_t size, size_t alignment, bool is_zeroed);
/* Only a block that will be recorded may get a guard page. */
void *mt_guarded_realloc(const struct mt_inspection *call, void *block, size_t size, bool is_recorded);
void mt_guarded_free(const struct mt_inspection *call, void *block);
