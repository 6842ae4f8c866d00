/* Calls each function of the header, in the C that is also C++. Prints what they return. */
#include <errno.h>
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
#define CAST(type, value) static_cast<type>(value)
#else
#define CAST(type, value) ((type)(value))
#endif

static void *volatile kept;
static char object[32];

int main(int argc, char **argv) {
    /* With both of these, a compiler needs one more register to find the frame. */
    struct memtrack_stats stats __attribute__((aligned(64)));
    char *volatile room = CAST(char *, __builtin_alloca(CAST(size_t, argc)));
    room[0] = argv[0][0];
    errno = EDOM;
    memtrack_iteration_begin("loop");
    memtrack_set_test("test");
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
