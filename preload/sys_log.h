/* The library's messages to the user. */
#pragma once

#include <stddef.h>

/* Remembers which file stderr is. If the program closes it and a data file gets descriptor 2, we must not write
 * there. */
void mt_remember_stderr(void);

/* Writes "memtrack: ", the strings and a newline to stderr, without ever raising a signal. */
#define mt_log(...) mt_log_all((const char *const[]){__VA_ARGS__, NULL})
void mt_log_all(const char *const *parts);
