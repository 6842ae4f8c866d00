/* Decides which blocks get a guard page. Each costs some ten microseconds and a page of memory, so in a busy program
 * few can. The budget is spread over the places that allocate, with a reserve for those that have had none yet. */
#pragma once

#include "record_writer.h"

/* Returns a hash of the place from which a hook is called, whose high bits are the good ones. The caller alone would
 * make one place of all who share a wrapper such as xmalloc. The depth of the stack tells most of them apart, and is
 * the same in every run. */
MT_INLINE uint64_t mt_place_of(const struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    uint64_t depth = writer->unwinder.stack.end - (uintptr_t)hook;
    return (depth * MT_PAGE + hook->return_address % MT_PAGE) * MT_SIGNATURE_FACTOR;
}

/* Tells whether the block that a hook is about to record should get a guard page. If so, it is charged for. */
bool mt_deserves_page(const struct mt_thread_writer *writer, const struct mt_frame_link *hook, size_t size);
