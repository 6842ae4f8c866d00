/* Finds out whether a thread can take the stop signal at the exit. The kernel puts over 3 KiB of registers on the stack
 * of a thread that gets a signal, and kills the process if they do not fit. */
#pragma once

#include "sys.h"

/* Tells whether the stop signal is safe for another thread of this process. If that thread may be near the end of its
 * stack, this first makes the guard below the stack usable. on_signal_stack says whether the handler has SA_ONSTACK.
 *
 * It reads the thread's memory, which vanishes if the thread ends meanwhile. The caller must expect that fault. */
bool mt_make_room(int tid, bool on_signal_stack);
/* Tells whether the calling thread is on its own stack, and far from its end. It needs almost no stack itself. */
bool mt_has_ample_stack(void);
/* Tells whether the caller runs on its alternate signal stack, and too near its end to walk a stack. */
bool mt_is_short_of_stack(void);
/* Call this when the calling thread has set or removed its alternate signal stack. */
void mt_note_signal_stack(const stack_t *installed);
/* Call this before a handler of the program's. If that aborted near the end of a signal stack, there would be no room
 * to handle a second signal, so SIGABRT is then given back to the kernel. */
void mt_spare_signal_stack(void);
/* Clears the nearest dead frames below the caller, if there is room. The scan cannot tell where a stack of the
 * program's own making ends, so a stale pointer in them would hide a leak. */
void mt_clear_dead_frames(void);
