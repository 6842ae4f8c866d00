// Allocates one block from each of COUNT distinct stacks, up to 2^20, and frees it or loses it.
// usage: stacks free|lose COUNT
#include <stdlib.h>
#include <string.h>

enum { DEPTH = 20 };
static int loses;
static volatile int turns;

static void descend(long path, int depth);

// The work after each call keeps it from becoming a jump, and the two functions from becoming one.
__attribute__((noinline)) static void left(long path, int depth) {
    descend(path, depth);
    turns--;
}

__attribute__((noinline)) static void right(long path, int depth) {
    descend(path, depth);
    turns++;
}

static void descend(long path, int depth) {
    if (depth > 0) {
        (path >> (depth - 1) & 1 ? right : left)(path, depth - 1);
        return;
    }
    void *volatile block = malloc(24);
    if (!loses) free(block);
    block = NULL;
}

int main(int argc, char **argv) {
    if (argc != 3 || atol(argv[2]) > 1L << DEPTH) return 2;
    loses = !strcmp(argv[1], "lose");
    for (long path = atol(argv[2]); path-- > 0;) descend(path, DEPTH);
    return 0;
}
