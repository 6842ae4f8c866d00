/* Hardware watchpoints on the bytes beside the newest blocks that have a guard page. They catch what the program's own
 * instructions do just before a block, and between its end and the page. Where the kernel refuses them, or they could
 * disturb the program, these functions do nothing. */
#pragma once

#include "arch.h"

/* Watches a new block, given as mt_disguise returns it, if the budget allows. Returns the block itself. `hook` is the
 * frame of the hook that allocates it. */
void *mt_watch_edges(const struct mt_frame_link *hook, void *disguised, size_t size);
/* Reports what the block's watchpoints have caught, and ends them. Call it while the block is still live. */
void mt_unwatch_edges(const void *block);
/* Does that for every block. */
void mt_unwatch_all(void);
/* Reports what all watchpoints have caught, calls a function, and then goes on watching. */
void mt_pause_watches(void (*function)(void));
