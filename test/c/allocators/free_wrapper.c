// A library that wraps free, and leaves malloc to the next allocator.
#define _GNU_SOURCE
#include <dlfcn.h>

static void (*next_free)(void *);

__attribute__((constructor)) static void find_next(void) {
    next_free = dlsym(RTLD_NEXT, "free");
}

void free(void *block) {
    if (next_free)
        next_free(block);
}
