/* Every leak of these programs is to be blamed on a function whose name starts with "blamed_", and each such function
 * has a leak. */
#pragma once

#define CASE __attribute__((noinline))
/* A function that the tests build both as a call and inlined. */
#ifdef INLINED
#define STEP static inline __attribute__((always_inline))
#else
#define STEP __attribute__((noinline))
#endif

static volatile int yes = 1, no, steps;

/* Keeps the call before it from being a tail call, which would take its function off the stack. */
#define DONE() (steps = steps + 1)
