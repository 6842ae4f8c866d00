/* Makes an allocation fail on purpose. The library offers the allocations that config.injection describes, and the
 * collector decides about each. */
#pragma once

#include "record_writer.h"

/* Tells whether the call that a hook is about to pass on must fail instead. It lets go of the writer while it waits for
 * the collector, so the hook must not have written a record yet. It takes the block to resize, or NULL, as
 * mt_disguise returns it. */
bool mt_is_to_fail(struct mt_thread_writer *writer, const struct mt_frame_link *hook, enum mt_function function,
                   void *disguised);

/* Returns the module whose operator new must take over one that was made to fail, or NULL if none was. */
struct link_map *mt_runtime_for_failed_new(void);
