/* The library's few messages. */
#ifndef MEMTRACK_SAY_H
#define MEMTRACK_SAY_H

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Notes which file stderr is, so that a data file that later gets its number is never written to. */
void mt_remember_stderr(void);

/* Writes "memtrack: ", the strings and a newline to stderr, without ever raising a signal. */
#define mt_say(...) mt_say_all((const char *const[]){__VA_ARGS__, NULL})
void mt_say_all(const char *const *parts);

#pragma GCC visibility pop
#endif
