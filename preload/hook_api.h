/* The library's side of memtrack.h. */
#pragma once

#define MEMTRACK_DISABLE
#include "../include/memtrack.h"
#include "base.h"

MT_EXTERN const struct memtrack_calls_ mt_calls;

/* Makes the block that holds an address a root. */
void mt_ignore_block(const void *inside);
