/* Flushes the streams of a process that is to be scanned at its exit, while other threads may be using them. */
#pragma once

/* Returns the address of the variable at which the list of open streams begins. */
const void *mt_stream_list(void);

/* Keeps all other threads from opening or closing a stream, for good. Like exit, it waits for one that is doing so. */
void mt_lock_stream_list(void);
/* Call this after mt_lock_stream_list. It writes what exit would write, and leaves the streams locked as far as it can.
 * Unlike mt_flush_streams it takes no buffer away from its stream, which would make that buffer look lost. */
void mt_flush_and_hold_streams(void);
