/* A GObject with one reference too many. */
#include <glib-object.h>

#include "cases.h"

APART void keep(GObject *object) {
    g_object_ref(object);
    use(NULL);
}

static void gobject(void) {
    GObject *object = g_object_new(G_TYPE_OBJECT, NULL);
    keep(object);
    g_object_unref(object);
    use(NULL);
}

MAIN(CASE(gobject))
