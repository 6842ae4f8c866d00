/* An event is a record of something rare, which may have a stack. MT_RECORD_EVENT has a value, an event word, and then
 * words of the event's own. Each comment below gives the value and those words, separated by semicolons. */
#pragma once

#include "records.h"

enum mt_event {
    MT_EVENT_POOL_MODULE,   /* 0; as text, the path of a module that may have an allocator of its own. */
    MT_EVENT_BAD_ACCESS,    /* See guards.h. */
    MT_EVENT_CRASH,         /* 1 if still at the last fault; its access word, address and pc; the registers. */
    MT_EVENT_BAD_FREE,      /* See frees.h. */
    MT_EVENT_OPENED_MODULE, /* 0; as text, the path of a module that is loaded after the start. */
    MT_EVENT_DESCRIPTOR,    /* Its number; st_ino; st_mode; the function as text. Both numbers are 0 if unknown. */
    MT_EVENT_CLOSE,         /* The first descriptor that is about to be closed; the last. */
    MT_EVENT_MAPPING,       /* start; bytes; 0; the function as text. */
    MT_EVENT_REMAP,         /* start; bytes; the new start; the new bytes, which are 0 for munmap. */
    MT_EVENT_THREAD,        /* The new thread's pthread_t; 0; 0; the function as text. */
    MT_EVENT_OFFER,         /* 0; the ordinal of an allocation that could be made to fail; its mt_function. */
    MT_EVENT_CLIENT_REQUEST,
    /* These are sent only in a run that makes an allocation fail. */
    MT_EVENT_SIGNAL,  /* The signal of a crash, with any flag; the rest as for MT_EVENT_CRASH. */
    MT_EVENT_RESUMED, /* 0; the pc of a caught fault whose handler has returned, so that it was no crash. */
    MT_EVENT_LOOK,    /* The ID of a thread of a stuck process; 1 if the look has ended a wait, and is the last. */
};

/* Set if a handler of the program's has yet to get the fault. */
enum { MT_SIGNAL_CAUGHT = 1 << 8 };

/* An event word begins with the number of a stack, which counts only if the flag is set. */
enum { MT_EVENT_HAS_STACK = 1 << MT_STACK_NUMBER_BITS, MT_EVENT_SHIFT = MT_STACK_NUMBER_BITS + 1 };
