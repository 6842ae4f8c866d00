/* The library's side of memtrack.h. */
#pragma once

#define MEMTRACK_DISABLE
#include "../include/memtrack.h"

#pragma GCC visibility push(hidden)

extern const struct memtrack_calls_ mt_calls;

#pragma GCC visibility pop
