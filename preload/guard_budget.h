/* Decides which blocks get a guard page. Each costs some ten microseconds and a page of memory, so in a busy program
 * few can. The budget is spread over the places that allocate, with a reserve for those that have had none yet. */
#pragma once

#include "record_writer.h"

/* Tells whether the block that a hook is about to record should get a guard page. If so, it is charged for. */
bool mt_deserves_page(const struct mt_thread_writer *writer, const struct mt_frame_link *hook, size_t size);
