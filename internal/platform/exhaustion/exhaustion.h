#pragma once

#include <stdint.h>

enum exhaustion_cause { EXHAUSTION_NONE, EXHAUSTION_MEMORY, EXHAUSTION_THREADS };

/* What the last thread needs. Go fills it in beforehand, because no Go code can run by then. */
struct exhaustion_state {
    /* A futex. Storing a cause and waking it ends the process. */
    uint32_t cause;
    int32_t root;
    uint32_t *closed[2];
    char *socket;
    /* If set, it is called with the root's pid just before the exit, and need not return. */
    void (*then)(int root);
};

/* It is hidden so that no host of the library can see or replace it. */
__attribute__((visibility("hidden"))) extern struct exhaustion_state exhaustion_state;

/* Starts the thread that waits for a cause. */
void exhaustion_guard(void);
