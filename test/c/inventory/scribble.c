/* Overwrites words all over its heap, with values that look like sizes and links, and leaves without using it again. */
#include <stdint.h>

#include "scene.h"

enum { BLOCKS = 5000 };

static uintptr_t *blocks[BLOCKS];

int main(int argc, char **argv) {
    srand(argc > 1 ? (unsigned)atoi(argv[1]) : 0);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc((size_t)rand() % 300);
    for (int i = 0; i < BLOCKS; i++)
        if (rand() % 2)
            free(blocks[i]);
    for (int i = 0; i < 1000; i++) {
        volatile uintptr_t *word = blocks[rand() % BLOCKS] - rand() % 3;
        uintptr_t other = (uintptr_t)blocks[rand() % BLOCKS] - 16 * (rand() % 2), size = (uintptr_t)rand() % 4096;
        const uintptr_t values[] = {
            0, size, -size, size << 12 | 2, other, other ^ (uintptr_t)word >> 12, ~(uintptr_t)0};
        *word = values[rand() % (sizeof values / sizeof *values)];
    }
    _exit(0);
}
