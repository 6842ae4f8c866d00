/* Parks the other threads for a scan, without ptrace. Each gets MT_LIBC_STOP_SIGNAL, whose handler publishes the
 * thread's registers and sleeps. */
#pragma once

#include "base.h"

/* Set while the calling thread is on its way out of the process, and runs none of the program's code. */
MT_EXTERN MT_TLS volatile bool mt_waits_to_exit;

/* Tells whether the process may have more than one thread. Only the first call is slow. */
bool mt_has_had_threads(void);

/* Begins a stop, with a handler that runs on a thread's alternate signal stack if it has one. The collector then sends
 * the signals. */
void mt_prepare_stop(void);
/* Call this when the exit is nearly over. From then on, a crash of another thread waits for the stop. */
void mt_hold_crashes(void);
/* Begins a stop, and signals the threads that /proc lists without waiting for the collector to do it. Without memtrack
 * they would be gone within microseconds. One that kept running could use what the exit handlers have destroyed, so
 * from here on a thread that crashes is parked too. A thread whose stack may be too short is left to the collector. */
void mt_stop_for_exit(void);
/* Does what mt_make_room does, and begins the stop at the exit if that has not begun. */
bool mt_prepare_thread(int tid);
/* Makes threads park even inside a hook. Normally they first leave it, because a block that is being reallocated hides
 * the blocks that it points to. */
void mt_force_stop(void);
void mt_release_threads(void);
/* Call this in a new child, which lacks the threads of a stop that was under way. */
void mt_forget_stop(void);
