/* Shares a signal with the program. The kernel has this library's handler, which first offers the signal to a function
 * of the library's. If that does not claim it, the signal has the effect that the program has asked for. */
#pragma once

#include "arch.h"

/* Returns true if the signal was the library's own, and the thread is to go on. `is_fatal` is set if the process will
 * otherwise die of it. It runs with signals blocked, on a stack that may be tiny, and must leave errno alone. */
typedef bool mt_claim(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal);

/* Call this at start-up, for a signal whose number is at most that of SIGSEGV. */
void mt_share_signal(int number, mt_claim *claim);
bool mt_is_shared(int number);

/* If this is set, it is called in place of the program's handlers, and must call them. The handler of an ignored signal
 * does nothing. Set it before any signal is shared. */
MT_EXTERN void (*mt_call_handler)(int number, siginfo_t *information, void *interrupted, mt_handler *handler);
/* Has the process die of a signal as its handler returns. Call it with signals blocked. */
void mt_take_default_action(int number, siginfo_t *information, ucontext_t *interrupted);

/* Does what sigaction does, as the program sees it. It serves for any signal. */
int mt_change_action(int number, const struct sigaction *wanted, struct sigaction *before);

/* Has `handler` called in place of a shared signal's default action, on the other threads. Returns false if the signal
 * is not shared. */
bool mt_replace_default(int number, mt_handler *handler);
/* Gives a signal back to the kernel if the program has no handler for it. */
void mt_unshare_default(int number);

/* Another program inherits which signals are blocked and ignored. So between these two calls, the kernel has that as
 * the program has set it. The second takes the result of the first. */
uint64_t mt_reveal_signals(void);
void mt_resume_sharing(uint64_t mask);
