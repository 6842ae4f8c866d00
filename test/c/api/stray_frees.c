/* Frees a block twice, which ends the program, or with an argument an object of a pool, which does not. */
#include <memtrack.h>
#include <stdlib.h>

static char object[16];
static void (*volatile release)(void *) = free;

__attribute__((noinline)) static int second_owner(void *block) {
    release(block);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        memtrack_track_alloc(object, sizeof object, argv[1]);
        for (int i = 0; i < 3; i++)
            memtrack_track_free(object, argv[1]);
        return 0;
    }
    void *block = malloc(10);
    release(block);
    return second_owner(block);
}
