/* The guarded heap, as the rest of the library sees it. See docs/guards.md for what it finds.
 *
 * Some blocks end against an inaccessible page, and become inaccessible themselves when they are freed. In an exact run
 * every other block has canaries on both sides, and waits in a quarantine after its free. Nothing here takes a lock, so
 * a signal handler may call it. */
#pragma once

#include "unwind_walk.h"

/* Set for good once this process has guards, even if its tracking ends. */
MT_EXTERN bool mt_has_guards;

/* Call this with the address of a fault. If that is in a guard page or a protected block, this makes the page
 * accessible, so that the instruction can be repeated, and returns true. A freed block then has its old contents, or
 * zeros if it was freed long ago. */
bool mt_open_guard_page(uintptr_t address);

/* Returns the first address of a range that lies beside a block or in a freed one, or else 0. Memory that is not the
 * heap's is never bad, and neither is any in a sampled run. */
uintptr_t mt_find_bad_byte(const void *start, size_t bytes);

/* Sends MT_EVENT_BAD_ACCESS, with the stack of the caller of the frame `hook`. `access` is an access word without
 * MT_ACCESS_FREED, which this adds as it finds the block. After a write, that side of the block is no longer checked by
 * its canary, so that one mistake is not reported twice. */
void mt_report_access(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access);
/* The same for MT_NOTICE_CALL, with the name of the checked function. */
void mt_report_call(const struct mt_frame_link *hook, uintptr_t address, size_t bytes, uint64_t access,
                    const char *function);

/* Checks the canaries of all live blocks, and the contents of all that are in the quarantine. */
void mt_check_guards(void);
