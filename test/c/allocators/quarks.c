// Makes GLib outgrow three tables of quarks. It also loses two blocks of such a table's size.
#include <glib.h>

#include "../trees/common.h"

enum { QUARKS_PER_STEP = 2048, STEP_BYTES = QUARKS_PER_STEP * sizeof(void *) };

__attribute__((noinline)) static void lose_buffer(void) {
    sink = g_malloc(STEP_BYTES);
    sink = NULL;
}

__attribute__((noinline)) static void lose_string(void) {
    sink = g_strnfill(STEP_BYTES - 1, 'x');
    sink = NULL;
}

int main(void) {
    for (int i = 0; i < 3 * QUARKS_PER_STEP; i++) {
        char name[16];
        snprintf(name, sizeof name, "q%d", i);
        CHECK(i < 2 * QUARKS_PER_STEP ? g_quark_from_string(name) != 0 : g_intern_string(name) != NULL);
    }
    lose_buffer();
    lose_string();
    return 0;
}
