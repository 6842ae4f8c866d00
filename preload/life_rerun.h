/* The library's part in a rerun of --explain; see mt_rerun in wire.h. Each block is passed with its bits inverted, so
 * that these functions leave no pointer to it behind. */
#pragma once

#include "record_writer.h"

/* Publishes the allocation of a block for which mt_count_allocation has returned true, and offers it to the collector.
 * Returns the block, or if it can be moved, another in its place. */
void *mt_offer_block(struct mt_thread_writer *writer, struct mt_draft draft, void *disguised, size_t size,
                     enum mt_function function, bool can_move);

/* Calls the trap function if the collector watches the block. */
void mt_trap_if_watched(enum mt_trap kind, const void *disguised);
/* Calls it if the collector watches an address in the range. */
void mt_trap_unmapping(uintptr_t start, size_t bytes);
/* Calls it in any rerun, so that the collector lets go of the threads before the scan stops them. */
void mt_trap_ending(void);
