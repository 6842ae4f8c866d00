// Has a block that is mapped by itself, prints an address in it, and waits for the test. With an argument, it first
// makes glibc's main arena unrecognisable, by writing to its last bin, which glibc never uses.
#include <stdint.h>

#include "../trees/common.h"

static void *volatile kept[3];

// The first word of the only free chunk points two words before the arena's first bin.
static void disguise_the_arena(void) {
    enum { BINS = 127 };
    kept[1] = malloc(50000);
    kept[2] = malloc(50000);
    free(kept[1]);
    uintptr_t *volatile bins = *(uintptr_t **)kept[1] + 2;
    bins[2 * (BINS - 1)] = 1;
    kept[1] = NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    char line[64];
    kept[0] = memset(malloc(200000), 1, 200000);
    if (argc > 1)
        disguise_the_arena();
    snprintf(line, sizeof line, "address %p", (void *)((char *)kept[0] + 5000));
    say(line);
    await_test("mapped");
    return 0;
}
