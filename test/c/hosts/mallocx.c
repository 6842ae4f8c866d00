// Uses jemalloc's own interface, and mixes it with the standard one.
#include "../trees/common.h"

void *mallocx(size_t size, int flags) __attribute__((weak));
void *rallocx(void *block, size_t size, int flags) __attribute__((weak));
void dallocx(void *block, int flags) __attribute__((weak));
void sdallocx(void *block, size_t size, int flags) __attribute__((weak));

static void *volatile *volatile kept;

__attribute__((noinline)) static void lose_mallocx(void) {
    sink = mallocx(300, 0);
    sink = NULL;
}

__attribute__((noinline)) static void lose_rallocx(void) {
    sink = rallocx(malloc(10), 5000, 0);
    sink = NULL;
}

int main(void) {
    CHECK(mallocx);
    kept = mallocx(sizeof *kept, 0);
    *kept = malloc(20);
    dallocx(malloc(30), 0);
    sdallocx(mallocx(40, 0), 40, 0);
    free(mallocx(50, 0));
    lose_mallocx();
    lose_rallocx();
    return 0;
}
