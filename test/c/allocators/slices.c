// Keeps a GObject that has private data, and uses GIO. With the argument "lose", it also loses objects and a slice.
// It prints G_SLICE as it and its child see it. It is also a plugin, which opener.c can run.
#include <gio/gio.h>

#include "../trees/common.h"

static GCancellable *volatile kept;

__attribute__((noinline)) static void lose_objects(void) {
    for (int i = 0; i < 100; i++)
        sink = g_object_new(G_TYPE_OBJECT, NULL);
    sink = NULL;
}

__attribute__((noinline)) static void lose_slice(void) {
    sink = g_slice_alloc(40);
    sink = NULL;
}

void run(void) {
    lose_objects();
    lose_slice();
}

int main(int argc, char **argv) {
    kept = g_cancellable_new();
    g_object_unref(g_object_new(G_TYPE_OBJECT, NULL));
    g_object_unref(g_memory_input_stream_new_from_data("text", 4, NULL));
    const char *values[] = {getenv("G_SLICE"), g_getenv("G_SLICE")};
    for (int i = 0; i < 2; i++)
        say(values[i] ? values[i] : "unset");
    CHECK(system("echo ${G_SLICE-unset}") == 0);
    if (argc > 1 && is(argv[1], "lose"))
        run();
    if (argc > 1 && is(argv[1], "misuse"))
        g_slice_free1(24, g_slice_alloc(200));
    return 0;
}
