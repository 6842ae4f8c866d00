/* Frees a block twice, which is fatal; with -DFORKED, in a child. With an argument it does so to a pool's object. */
#include <memtrack.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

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
#ifdef FORKED
    if (fork() != 0)
        return free(block), wait(NULL) < 0;
#endif
    release(block);
    return second_owner(block);
}
