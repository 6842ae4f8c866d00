/* Checks the exact bytes that libc's memory, string and I/O functions touch, which no guard page or canary can. */
#pragma once

#include "base.h"

/* Set while a checked function runs that will report, or has reported, its own bad bytes. A fault in libc or in this
 * library is then no finding: libc's code may read further than the function is specified to. */
MT_EXTERN MT_TLS bool mt_is_checking_call;

/* Sends all calls of those functions through the checks, libc's own included. That covers printf, strdup and the many
 * others that are built on them. Only the start-up of an exact run with guards may call it. */
void mt_check_libc_calls(void);
