/* Keeps mallinfo and malloc_trim true under guards. libc does not know the blocks in slabs and pages, and takes
 * those in the quarantine for live ones. Tests compare these figures to see that something was freed. */
#pragma once

void mt_hook_mallinfo(void);
