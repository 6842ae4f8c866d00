/* Parks the other threads for a scan, without ptrace. The collector sends each the signal that glibc keeps for setuid,
 * which no program can block or wait for. */
#pragma once

#pragma GCC visibility push(hidden)

void mt_prepare_stop(void);
/* Signals the threads that this one can list, without waiting for the collector to. Natively they would be gone within
 * microseconds, and one that ran on could trip over what the exit handlers have destroyed. */
void mt_stop_for_exit(void);
/* A thread inside a hook normally parks as it leaves, since a block in mid-realloc hides what it points to. */
void mt_force_stop(void);
void mt_park_if_asked(void);
void mt_release_threads(void);

#pragma GCC visibility pop
