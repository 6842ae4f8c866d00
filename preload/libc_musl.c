/* Makes musl's loader pass this library over in silence, so that a musl program runs as if it were not preloaded.
 *
 * That loader drops a library that defines both `stdin` and `__libc_start_main`, which it takes for a second C library.
 * defer/main.go gives those names to these two symbols after the link. It also makes them hidden, which glibc's loader
 * respects and musl's does not. Each name here has the same hash as the final one, so the hash table stays right. */
#include "base.h"

MT_EXPORT void *stdjM;

MT_EXPORT void __libc_start_majM(void) {}
