/* In a rerun of --explain, the library finds the blocks that the collector wants to follow; see mt_rerun in
 * wire/region.h. */
#pragma once

#include "record_writer.h"

/* Records the allocation of a block for which mt_watch_allocation has returned true, and offers it to the collector.
 * Returns the block, or if it can be moved, another in its place. Both are as mt_disguise returns them. */
void *mt_offer_block(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                     enum mt_function function, bool can_move);
