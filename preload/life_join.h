/* Starts the library, from whichever comes first: a hook or the constructor. */
#pragma once

#include "wire_state.h"

#pragma GCC visibility push(hidden)

void mt_start(void);

static inline void mt_ensure_started(void) {
    if (mt_unlikely(mt_load(&mt_state.phase) == MT_UNSTARTED))
        mt_start();
}

/* Starts the library, or sets it up again in a new child, if that is still to do. */
bool mt_is_tracking(void);
/* Tells whether this is the tracked process itself, and not a child that shares or has only just copied its memory. */
bool mt_is_tracked_process(void);

/* Fills in mt_state.slot for this process, before the collector hears of it. */
void mt_describe_process(void);
/* Opens the first lane and turns the hooks on. */
void mt_begin_tracking(void);
/* Connects to a collector as a new executable image would. */
void mt_join_collector(bool may_become_root);

#pragma GCC visibility pop
