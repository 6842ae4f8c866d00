/* What the library says about guarded blocks.
 *
 * The value of MT_EVENT_BAD_ACCESS is the first bad address. Its words are an access word, the number of bytes that
 * were accessed or 0 if that is unknown, and the start of the block or 0 if that is unknown. */
#pragma once

#include "sizes.h"

/* An access word has an mt_notice, and these flags. */
enum { MT_ACCESS_WRITES = 1 << 8, MT_ACCESS_FREED = 1 << 9 };
/* Set if the stack is a signal handler's, and so begins with the code that returns from signals. */
enum { MT_ACCESS_FAULTED = 1 << 10 };

/* How a bad access was noticed, and so what the event's stack is. */
enum mt_notice {
    MT_NOTICE_INSTRUCTION, /* By a signal. The stack is that of the instruction. */
    MT_NOTICE_CALL,        /* By a checked function of libc's. The stack is that of its call. */
    MT_NOTICE_FREE,        /* By a canary, as the block was freed or resized. The stack is that of that call. */
    MT_NOTICE_REUSE,       /* As the block left the quarantine. The stack is that of an unrelated free. */
    MT_NOTICE_END,         /* By the check of all blocks as the process ended. There is no stack. */
};
