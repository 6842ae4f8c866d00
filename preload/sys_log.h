/* The library's few messages. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Notes which file stderr is, so that a data file that later gets its number is never written to. */
void mt_remember_stderr(void);

/* Writes "memtrack: ", the strings and a newline to stderr, without ever raising a signal. */
#define mt_log(...) mt_log_all((const char *const[]){__VA_ARGS__, NULL})
void mt_log_all(const char *const *parts);

#pragma GCC visibility pop
