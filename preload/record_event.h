/* Records the events of wire/events.h. */
#pragma once

#include "record_writer.h"

/* Writes an event with `count` words of its own. Its stack starts at the caller of the frame `hook`, and it has none if
 * that is NULL. Returns false if it was dropped. */
bool mt_write_event(struct mt_thread_writer *writer, const struct mt_frame_link *hook, enum mt_event event,
                    uint64_t value, const uint64_t *words, size_t count);
/* The same, but it takes a writer and lets it go. It does nothing in an untracked process. */
bool mt_send_event(const struct mt_frame_link *hook, enum mt_event event, uint64_t value, const uint64_t *words,
                   size_t count);
/* Like mt_send_event, for one that has no stack, and whose one field is a path. */
void mt_send_path_event(enum mt_event event, const char *path);
