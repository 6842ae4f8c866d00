/* Describes a stopped thread to the scan: which part of its stack and which registers the program can still use. */
#pragma once

#include "arch.h"

/* Describes the calling thread as it was when it entered this library, or when it called exit if it came that way.
 * Frames below that point are dead to the program, and stale pointers in them would hide leaks. */
void mt_describe_caller(struct mt_context *context);
/* Describes the calling thread as it was when a signal interrupted it. A thread that only waits for its turn to exit is
 * described as it was when it called exit. Set waits_to_exit if that wait is one of this library's. */
void mt_describe_interrupted(struct mt_context *context, const ucontext_t *interrupted, bool waits_to_exit);
