/* The marks at which an iteration of a loop begins and ends.
 *
 * In a sampled run, they must not take the room in the ring that samples need. When room is short, a writer keeps only
 * its latest mark, and counts the iterations that have ended. That mark goes out before the next sample, which would
 * otherwise be counted on the wrong side of it. */
#pragma once

#include "record_writer.h"

/* `type` is MT_RECORD_LOOP_BEGIN or MT_RECORD_LOOP_END. */
void mt_record_mark(struct mt_thread_writer *writer, enum mt_record type, const char *loop);
/* Writes the mark that the writer has kept, if there is one. Returns false if there is no room for it. */
bool mt_send_kept_mark(struct mt_thread_writer *writer);
