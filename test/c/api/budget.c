/* The peak is 10,000 bytes, of which build_index has 7,000. chatter makes 1,000 of the 1,009 allocations. */
#include <stdlib.h>

static void *volatile blocks[8];

__attribute__((noinline)) static void build_index(void) {
    for (int i = 0; i < 7; i++)
        blocks[i] = malloc(1000);
}

__attribute__((noinline)) static void read_input(size_t bytes) {
    blocks[7] = malloc(bytes);
}

__attribute__((noinline)) static void chatter(void) {
    for (int i = 0; i < 1000; i++)
        free(blocks[0] = malloc(16));
}

int main(void) {
    read_input(9000);
    free(blocks[7]);
    build_index();
    read_input(3000);
    for (int i = 0; i < 8; i++)
        free(blocks[i]);
    chatter();
    return 0;
}
