/* getenv is interposed so that GLib can be given a setting which neither the program nor its children see. */
#include <string.h>

#include "hook_pools.h"

MT_EXPORT char *getenv(const char *name) {
    char *value = mt_next_getenv()(name);
    return mt_unlikely(name[0] == 'G') && strcmp(name, "G_SLICE") == 0 ? (char *)mt_slice_flags(name, value) : value;
}
