#include "libc_streams.h"

#include <poll.h>
#include <stdio_ext.h>
#include <time.h>

#include "libc.h"
#include "sys_sandbox.h"

/* A thread may hold a stream's lock for ever. So all waits for locks share PATIENCE_MS, and a wait that no output
 * depends on lasts only BRIEF_MS. */
enum { PATIENCE_MS = 500, BRIEF_MS = 20, TRIES_PER_MS = 64 };

/* glibc exports its list of streams, though no header declares it. */
extern FILE *_IO_list_all;
void _IO_list_lock(void);

const void *mt_stream_list(void) {
    return &_IO_list_all;
}

void mt_lock_stream_list(void) {
    _IO_list_lock();
}

static bool has_output(FILE *stream) {
    return __fpending(stream) > 0;
}

/* Tells whether the stream has a descriptor that takes output within the time, as a full pipe does not. */
static bool takes_output(FILE *stream, long milliseconds) {
    struct pollfd descriptor = {fileno_unlocked(stream), POLLOUT, 0};
    struct timespec limit = {0, milliseconds * 1000000};
    return descriptor.fd >= 0 && (mt_load(&mt_may_be_sandboxed) || mt_syscall(SYS_ppoll, &descriptor, 1, &limit) != 0);
}

static bool lock_within(FILE *stream, int milliseconds) {
    for (int tries = 1; ftrylockfile(stream) != 0; tries++) {
        if (tries >= milliseconds * TRIES_PER_MS)
            return false;
        if (tries % TRIES_PER_MS == 0)
            mt_futex_wait(&(uint32_t){0}, 0, 1);
    }
    return true;
}

/* A flush without the lock would repeat the output of a thread that is in the middle of writing it. If that thread is
 * waiting for a slow reader, so would the flush, and the wait costs no patience. */
static bool lock_for_output(FILE *stream, int *patience_ms) {
    for (int waited = 0; !lock_within(stream, BRIEF_MS); waited += BRIEF_MS) {
        if (fileno_unlocked(stream) < 0 || takes_output(stream, 0))
            *patience_ms -= BRIEF_MS;
        if (*patience_ms <= 0 || waited >= MT_TIMEOUT_MS)
            return false;
    }
    return true;
}

/* This holds one lock at a time, because a write may wait for a thread that needs another stream. */
static void flush_one_by_one(int *patience_ms) {
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
        bool is_due = has_output(stream);
        if (!is_due && fileno_unlocked(stream) >= 0)
            continue;
        bool is_locked = is_due ? lock_for_output(stream, patience_ms) : lock_within(stream, 0);
        if (is_locked || is_due)
            fflush_unlocked(stream);
        if (is_locked)
            funlockfile(stream);
    }
}

/* Flushes what other threads have written since, unless that would block. A flush of an input stream gives its unread
 * bytes back to the file, for the next process that reads it. */
static void hold_all(void) {
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
        if (fileno_unlocked(stream) < 0 || !lock_within(stream, __fwriting(stream) ? BRIEF_MS : 0))
            continue;
        if (!has_output(stream) || takes_output(stream, PATIENCE_MS))
            fflush_unlocked(stream);
    }
}

void mt_flush_and_hold_streams(void) {
    int patience_ms = PATIENCE_MS;
    /* The second round is for the streams into which the functions of a cookie stream have written in the first. */
    flush_one_by_one(&patience_ms);
    flush_one_by_one(&patience_ms);
    hold_all();
}
