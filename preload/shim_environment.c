/* getenv is interposed so that GLib can be given a setting which neither the program nor its children see. */
#include <stdlib.h>
#include <string.h>

#include "hook_pools.h"
#include "libc_next.h"

/* This does not start the library, because allocators call it while they start. */
MT_EXPORT char *getenv(const char *name) {
    char *value = MT_NEXT(getenv)(name);
    return mt_unlikely(name[0] == 'G') && strcmp(name, "G_SLICE") == 0 ? (char *)mt_slice_flags(name, value) : value;
}
