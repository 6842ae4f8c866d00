/* Parks the other threads for a scan, without ptrace. Each gets MT_LIBC_STOP_SIGNAL, whose handler publishes the
 * thread's registers and sleeps. */
#pragma once

/* Installs the handler and begins a stop. The collector then sends the signals. */
void mt_prepare_stop(void);
/* Begins a stop, and signals every thread that /proc lists without waiting for the collector to do it. Without memtrack
 * they would be gone within microseconds. One that kept running could use what the exit handlers have destroyed. */
void mt_stop_for_exit(void);
/* Makes threads park even inside a hook. Normally they first leave it, because a block that is being reallocated hides
 * the blocks that it points to. */
void mt_force_stop(void);
void mt_release_threads(void);
