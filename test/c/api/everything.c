/* Calls each function of the header, in the C that is also C++. Prints what they return. */
#include <errno.h>
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept;
static char object[32];

int main(void) {
    struct memtrack_stats stats;
    errno = EDOM;
    memtrack_iteration_begin("loop");
    memtrack_set_actor("actor");
    kept = malloc(100);
    size_t held = memtrack_actor_bytes();
    memtrack_set_actor("");
    memtrack_track_alloc(object, sizeof object, "space");
    memtrack_track_free(object, "space");
    memtrack_iteration_end("loop");
    int tracked = memtrack_get_stats(&stats);
    size_t lost = memtrack_check();
    return printf("%d %zu %zu %d %d\n", tracked, held, lost, stats.live_bytes >= 100, errno == EDOM) < 0;
}
