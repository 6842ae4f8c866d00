/* Forks.
 *
 * Before a fork, the parent takes a slot for the child and writes a record, at which the collector pins the parent's
 * table of live blocks. The child announces itself through the parent's slot, because it may no longer be able to reach
 * the socket or /proc. */
#pragma once

#include "base.h"

struct mt_fork {
    struct mt_slot *slot;
    uint32_t index;
    /* Counts this process's forks from 1. It is 0 if the parent was not tracked, or did not see the fork. */
    uint64_t number;
    /* That of the process whose young table is held closed for the fork. */
    uint32_t generation;
    /* The fork that a signal handler interrupted to make this one. */
    struct mt_fork *outer;
};

void mt_before_fork(struct mt_fork *fork);
/* Call this in both processes, with what the fork returned. */
void mt_after_fork(struct mt_fork *fork, int result);
/* Makes a new child a tracked process of its own. The child's first hook gets here through mt_start, so it works after
 * a raw fork too. Signals must be blocked. */
void mt_adopt_child(void);

struct mt_clone {
    struct mt_fork fork;
    int (*body)(void *);
    void *argument;
};

/* The function that the child of a clone runs, given its mt_clone. It exits by itself, because libc would do so without
 * a scan. */
int mt_run_clone(void *clone);
