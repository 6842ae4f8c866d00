/* Records the release of a block, with what the collector needs to tell a bad one. wire/frees.h has the formats. */
#pragma once

#include "record_writer.h"

/* Records the end of a block, as MT_RECORD_FREE or MT_RECORD_REALLOC_FREE would. The block is given as
 * mt_disguise returns it, and the release word has no stack yet. Returns false if nothing was recorded. */
bool mt_record_release(struct mt_thread_writer *writer, void *disguised, enum mt_record type, uint64_t word,
                       const struct mt_frame_link *hook);

/* Call this when the guarded heap refuses to release an address. A sampled run has no other record of that call. */
void mt_record_refusal(void *block, enum mt_releaser releaser);

/* Follows the release of a block by a realloc that then returned no block. If it failed, the old one is still live. */
void mt_settle_realloc(struct mt_thread_writer *writer, void *old, bool failed);

/* Call this when a realloc has recorded its outcome. */
MT_INLINE void mt_end_realloc(struct mt_thread_writer *writer) {
    mt_store(&writer->ring.control->is_resizing, false);
}
