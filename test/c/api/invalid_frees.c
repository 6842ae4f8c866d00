/* Frees an object of the pool that the argument names three times. */
#include <memtrack.h>

static char object[16];

int main(int argc, char **argv) {
    memtrack_track_alloc(object, sizeof object, argv[argc - 1]);
    for (int i = 0; i < 3; i++)
        memtrack_track_free(object, argv[argc - 1]);
    return 0;
}
