/* A library that a user already preloads, as fakeroot is. */
#include <unistd.h>

uid_t getuid(void) {
    return 4242;
}
