/* Keeps mallinfo and malloc_trim true under guards. libc does not know the blocks that have a guard page, and takes
 * those in the quarantine for live ones. Tests compare these figures to see that something was freed. */
#pragma once

void mt_hook_mallinfo(void);
