// Loses a slice, with a GLib that may be linked statically. It prints G_SLICE as it sees it.
#include <glib.h>

#include "../trees/common.h"

__attribute__((noinline)) static void lose_slice(void) {
    sink = g_slice_alloc(40);
    sink = NULL;
}

int main(void) {
    lose_slice();
    say(getenv("G_SLICE") ? "set" : "unset");
    return 0;
}
