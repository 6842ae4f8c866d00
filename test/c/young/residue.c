// Counts the calls of malloc after which the block's address is still in the dead part of the stack. It makes them from
// many stacks, before and after the young table opens. libc's cache has each block, so libc leaves no copy of its own.
#include <stdint.h>

#include "busy.h"

enum { DEAD_WORDS = 512, DEPTHS = 100, CALLS = 100000 };

static volatile uintptr_t disguised;

__attribute__((noinline)) static void wipe(void) {
    volatile uintptr_t words[DEAD_WORDS + 64];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0;
}

__attribute__((noinline)) static void allocate(void) {
    disguised = ~(uintptr_t)malloc(40);
}

__attribute__((noinline)) static int has_copy(void) {
    const volatile uintptr_t *frame = __builtin_frame_address(0);
    for (int i = 1; i < DEAD_WORDS; i++)
        if (~frame[-i] == disguised)
            return 1;
    return 0;
}

__attribute__((noinline)) static int try_at(int depth) {
    if (depth > 0) {
        volatile int copies = try_at(depth - 1);
        return copies;
    }
    wipe();
    allocate();
    int copies = has_copy();
    free((void *)~disguised);
    return copies;
}

int main(void) {
    int copies = 0;
    try_at(0);
    for (int i = 0; i < CALLS; i++)
        copies += try_at(i % DEPTHS);
    printf("%d %s\n", copies, find_table().bytes ? "young" : "records");
    return 0;
}
