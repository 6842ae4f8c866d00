/* Lends an alternate signal stack to a thread that has none, so that a handler can run after its own stack has
 * overflowed. The program never sees it. */
#pragma once

#include "sys.h"

struct mt_thread_start {
    void *(*function)(void *);
    void *argument;
};

/* Lends a stack to the calling thread. From then on, new threads get one too. */
void mt_lend_signal_stacks(void);
/* Returns what a new thread must start with in order to get a stack. It leaves no frame behind. */
struct mt_thread_start mt_start_with_signal_stack(struct mt_thread_start start);
/* Call this with that result if the thread could not be created. */
void mt_cancel_start(struct mt_thread_start start);
/* Calls a function with each stack that has been lent, less the end at which a new thread's start waits. */
void mt_list_signal_stacks(void (*take_range)(uintptr_t start, uintptr_t end));
/* Call this after the program's sigaltstack has succeeded, with its second argument. */
void mt_hide_signal_stack(stack_t *before);
