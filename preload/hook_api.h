/* The library's side of memtrack.h. */
#pragma once

#define MEMTRACK_DISABLE
#include "../include/memtrack.h"
#include "record_writer.h"

MT_EXTERN const struct memtrack_calls_ mt_calls;

/* Makes the block that holds an address a root. */
void mt_ignore_block(const void *inside);
/* Call this before a pool's object is recorded. Such objects end with the block that holds them, so the collector must
 * be told the address of every free. */
void mt_keep_table_closed(struct mt_thread_writer *writer);
