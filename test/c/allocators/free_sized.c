// Uses C23's sized frees if they exist, and says whether they do. It loses one block.
#include "../trees/common.h"

void free_sized(void *block, size_t size) __attribute__((weak));
void free_aligned_sized(void *block, size_t alignment, size_t size) __attribute__((weak));

LOSER(lose_one, 77)

int main(void) {
    say(free_sized ? "sized" : "plain");
    sink = malloc(300);
    free_sized ? free_sized(sink, 300) : free(sink);
    sink = aligned_alloc(64, 1024);
    free_aligned_sized ? free_aligned_sized(sink, 64, 1024) : free(sink);
    free(sink = malloc(500));
    lose_one();
    return 0;
}
