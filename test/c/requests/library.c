/* A library that asks before anything has allocated. It needs no other, so its symbols have no versions. */
#include <valgrind/valgrind.h>

static int at_start = -1;

__attribute__((constructor)) static void start(void) {
    at_start = (int)RUNNING_ON_VALGRIND;
}

int running_at_start(void) {
    return at_start;
}
