// Makes one double free from two callers, which differ only beyond the four innermost calls.
#include <stdlib.h>

static void free_twice(int depth) {
    if (depth > 0) {
        free_twice(depth - 1);
        return;
    }
    void *volatile block = malloc(4);
    free(block);
    free(block);
}

static void first(void) {
    free_twice(3);
}

static void second(void) {
    free_twice(3);
}

int main(void) {
    first();
    second();
    return 0;
}
