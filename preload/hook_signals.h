/* Hooks the functions by which a program sets and reads its actions and masks, so that it does not notice the signals
 * that it shares with this library. */
#pragma once

#include "sys_masks.h"

/* Call this at start-up, after the last mt_share_signal. */
void mt_hook_signals(void);

/* Stands in for libc's syscall, for that one call, if mt_translates_masks is set. */
long mt_hooked_rt_sigprocmask(long number, int how, const sigset_t *set, sigset_t *before, size_t bytes);
