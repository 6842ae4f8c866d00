/* Tells why a thread has sent itself SIGABRT. */
#pragma once

#include "arch.h"

/* Tells whether the signal has interrupted abort, and not a function that returns, such as raise. */
bool mt_is_in_abort(const ucontext_t *interrupted);
/* Tells whether libc aborts because it has found damage, such as a corrupt heap or a smashed stack. It needs room on
 * the stack. */
bool mt_aborts_for_damage(const ucontext_t *interrupted);
