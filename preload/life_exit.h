/* Every way in which a process ends by itself leads to a scan, as the last thing that it does. */
#pragma once

#pragma GCC visibility push(hidden)

/* Handlers run last to first, so call this before any other is registered. */
void mt_register_exit_handlers(void);
/* Does what _exit does, after the scan, and with the status that the collector gives a root. */
_Noreturn void mt_exit_checked(int status);
/* In a Go program with cgo, which ends by a raw system call, makes that come here too. */
void mt_redirect_go_exit(void);

#pragma GCC visibility pop
