/* Describes a stopped thread to the scan: which part of its stack and which registers the program can still use. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "sys.h"

#pragma GCC visibility push(hidden)

/* The calling thread as it was when it entered this library, or exit if that is how it came. Frames below that point
 * are dead to the program, and stale pointers in them would hide leaks. */
void mt_describe_caller(struct mt_context *context);

void mt_describe_interrupted(struct mt_context *context, const ucontext_t *interrupted);

/* Installs a handler for a signal that libc keeps to itself. *previous gets the one before, or NULL. */
typedef void mt_handler(int, siginfo_t *, void *);
void mt_install_handler(int number, mt_handler *handler, mt_handler **previous);

#pragma GCC visibility pop
