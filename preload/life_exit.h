/* Makes a scan the last thing that a process does, however it exits. */
#pragma once

#include "base.h"

/* Exit handlers run in reverse order of registration, so call this before any other is registered. */
void mt_register_exit_handlers(void);
/* Call this before exit or quick_exit. It delays a thread if several others have called them already. */
void mt_queue_for_exit(void);
/* Has the process scanned, and then does what _exit does. A root process exits with the status that the collector gives
 * it. */
_Noreturn void mt_exit_checked(int status);
/* A Go program exits by a raw system call in runtime.exit, which no hook sees. If the executable is one, this patches
 * that function to call mt_exit_checked. */
void mt_redirect_go_exit(void);

/* If this is set, it is called as a tracked process exits, before the scan. */
MT_EXTERN void (*mt_before_last_scan)(void);
