#include <stdlib.h>

#define SEPARATE __attribute__((noinline)) static __attribute__((unused))

/* Overwrites the dead frames below the caller's, where a copy of a pointer would keep its block alive. */
SEPARATE void scrub(void) {
    volatile char frames[8192];
    for (size_t i = 0; i < sizeof frames; i++)
        frames[i] = 0;
}

SEPARATE void lose(size_t bytes) {
    void *volatile block = malloc(bytes);
    block = NULL;
    (void)block;
}
