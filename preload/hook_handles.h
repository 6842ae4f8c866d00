/* Tells the collector where descriptors, mappings and threads are made. It compares that with what the kernel and libc
 * have at the exit, so an end that these hooks miss does no harm.
 *
 * Each stack starts at the caller of the frame `hook`, and `function` is the name of its first frame. None of these
 * changes errno. */
#pragma once

#include <stdio.h>

#include "arch.h"

/* Call these after the real call, with its result, even if that is a failure. */
void mt_note_opened(const struct mt_frame_link *hook, const char *function, int descriptor);
/* Call this before the real call, after which another thread may get the same numbers. */
void mt_note_closing(unsigned first, unsigned last);
/* Returns a stream's descriptor, or -1. */
int mt_descriptor_of(FILE *stream);

/* Like mt_note_opened, and returns the stream. It is inline because a hook that ended in a call of it might give up
 * its frame first. */
MT_INLINE FILE *mt_note_stream(const struct mt_frame_link *hook, const char *function, FILE *stream) {
    int descriptor = mt_descriptor_of(stream);
    void *disguised = mt_disguise(stream);
    mt_note_opened(hook, function, descriptor);
    return mt_disguise(disguised);
}

/* Call this before munmap, and the rest after a real call that has succeeded. */
void mt_note_unmapping(const void *start, size_t bytes);
void mt_note_mapped(const struct mt_frame_link *hook, const void *start, size_t bytes);
void mt_note_remapped(const void *old, size_t old_bytes, const void *start, size_t bytes);
/* `disguised` is the place of the thread's ID, as mt_disguise returns it. */
void mt_note_thread(const struct mt_frame_link *hook, const char *function, void *disguised);
