// What the programs that test whose leak it is share.
#include <stdlib.h>
#include <string.h>

static void *volatile sink __attribute__((unused));

static inline int is(const char *one, const char *other) {
    return strcmp(one, other) == 0;
}
