/* Checks the exact bytes that libc's memory, string and I/O functions touch, which no guard page or canary can. */
#pragma once

#include "libc_next.h"

MT_EXTERN MT_TLS bool mt_is_checking_call;

/* Tells whether the code at an address runs for a checked function that reports its own bad bytes. A fault or a further
 * call there is no finding, since libc may read more than the function is specified to. A longjmp may leave the flag
 * set, but only until the program's next call. */
MT_INLINE bool mt_is_in_checked_call(uintptr_t pc) {
    return mt_unlikely(mt_is_checking_call) && (mt_within(mt_layout.libc, pc) || mt_within(mt_layout.library, pc));
}

/* Sends all calls of those functions through the checks, libc's own included. That covers printf, strdup and the many
 * others that are built on them. Only the start-up of an exact run with guards may call it. */
void mt_check_libc_calls(void);
