/* Catches forks inside libc, for a kernel that does not wipe memory in the child. See sys_wipe.h. */
#pragma once

/* From now on, the child of libc's fork, or of a fork through its function `syscall`, calls mt_wipe_by_hand. */
void mt_wipe_in_libc_forks(void);

/* What pthread_atfork calls. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module);
