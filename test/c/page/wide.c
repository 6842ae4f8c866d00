/* Holds 16 bytes from each of 50,000 stacks that are 40 calls deep and part early, so that they share few frames. */
#include <stdlib.h>

enum { STACKS = 50000, DEPTH = 40 };

static void *blocks[STACKS];
static void *step(unsigned path, int left);

#define TURN(name) \
    static void *name(unsigned path, int left) { return step(path, left); }
TURN(north)
TURN(east)
TURN(south)
TURN(west)

static void *last;
static void rare(void) { last = malloc(16); }

static void *step(unsigned path, int left) {
    static void *(*const turns[])(unsigned, int) = {north, east, south, west};
    return left > 0 ? turns[path % 4](path / 4, left - 2) : malloc(16);
}

int main(void) {
    for (unsigned i = 0; i < STACKS; i++)
        blocks[i] = step(i, DEPTH);
    rare();
    for (unsigned i = 0; i < STACKS; i++)
        free(blocks[i]);
    free(last);
    return 0;
}
