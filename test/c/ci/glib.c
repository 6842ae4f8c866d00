/* Uses the parts of GLib that keep memory for good. With an argument it also leaks. */
#include <glib-object.h>

#include "lose.h"

static gboolean quit(gpointer loop) {
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static gpointer work(gpointer text) {
    return g_strdup(text);
}

SEPARATE void lose_text(void) {
    g_print("%s\n", g_strdup_printf("%d lost", 1));
}

int main(int argc, char **argv) {
    (void)argv;
    GMainLoop *loop = g_main_loop_new(NULL, FALSE);
    g_idle_add(quit, loop);
    g_main_loop_run(loop);
    g_main_loop_unref(loop);
    g_object_unref(g_object_new(G_TYPE_OBJECT, NULL));
    g_free(g_thread_join(g_thread_new("worker", work, "text")));
    if (argc > 1)
        lose_text();
    scrub();
    return 0;
}
