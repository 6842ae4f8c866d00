/* Describes a stopped thread to the scan: which part of its stack and which registers the program can still use. Also
 * finds the frame from which a running thread has called this library. */
#pragma once

#include "sys_peek.h"

/* Describes the calling thread as it was when it entered this library, or when it called exit if it came that way.
 * Frames below that point are dead to the program, and stale pointers in them would hide leaks. */
void mt_describe_caller(struct mt_context *context);
/* Describes the calling thread as it was when a signal interrupted it. A thread that only waits for its turn to exit is
 * described as it was when it called exit. Set waits_to_exit if that wait is one of this library's. */
void mt_describe_interrupted(struct mt_context *context, const ucontext_t *interrupted, bool waits_to_exit);

/* Describes the calling thread as it was when it called the function of libc's that has sent it a signal.
 * For any other signal, it does what mt_describe_interrupted does. */
void mt_describe_raiser(struct mt_context *context, const ucontext_t *interrupted);
/* If the calling thread is in the handler of such a signal, this marks the kernel's and libc's frames as dead. */
void mt_leave_out_raise(struct mt_context *context);

/* Remembers the calls that the calling thread has under way, in place of any other thread's. */
void mt_remember_calls(void);
/* Finds the frames that the calling thread has entered since then. `context` describes that thread. */
struct mt_later_frames mt_find_later_frames(const struct mt_context *context);

/* Tells whether the calling thread is still in the handler that was given a context. */
bool mt_is_in_handler(const ucontext_t *interrupted);
/* Tells whether a function is among the frames of libc's that a signal has interrupted. If is_entry is set, it must be
 * the one by which the thread has entered libc. */
bool mt_has_libc_frame(const ucontext_t *interrupted, struct mt_range function, bool is_entry);

/* The frame of the function that has called this library. It reaches from sp to its own return address. */
struct mt_caller {
    uintptr_t pc;
    const uintptr_t *sp, *return_slot;
    /* Those that keep their values across a call. The rest are 0. */
    uintptr_t registers[MT_COLUMNS];
};

/* Returns false if that function has no unwind information. */
bool mt_find_caller(struct mt_caller *caller);
/* Returns the end of the words that can be read, among the given bytes of the caller's stack. */
const uintptr_t *mt_end_of_search(const struct mt_caller *caller, size_t bytes);
/* Returns the first word that passes a test, among the caller's registers and the given bytes of its stack, or 0. */
uintptr_t mt_search_caller(const struct mt_caller *caller, size_t bytes,
                           bool (*matches)(struct mt_peeker *peeker, uintptr_t word, const void *argument),
                           const void *argument);
