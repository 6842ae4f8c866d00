/* Tells the collector of a signal, from its handler. */
#pragma once

#include "record_event.h"

/* An instruction's own signal. The address is inverted, because it may be in a block. */
struct mt_fault {
    uintptr_t pc, inverted_address;
    /* An access word, or 0 if the instruction has made no bad access. */
    uint64_t access;
};

struct mt_fault mt_fault_of(const siginfo_t *information, const ucontext_t *interrupted);

/* Sends MT_EVENT_CRASH or MT_EVENT_SIGNAL, with the stack and the registers of the interrupted code. */
void mt_send_fault(enum mt_event event, uint64_t value, const struct mt_fault *fault, const ucontext_t *interrupted);

/* Calls a function on a stack of its own, with signals blocked. A handler may be on a signal stack of a few KiB, or at
 * the end of a thread's. */
void mt_call_with_room(void (*function)(void *), void *argument);
