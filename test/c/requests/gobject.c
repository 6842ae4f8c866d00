/* GObject describes the instances that have private data, if it runs under Valgrind. One is kept, and one is lost. */
#include <glib-object.h>

typedef struct {
    GObject parent;
} Thing;
typedef struct {
    GObjectClass parent;
} ThingClass;
typedef struct {
    char *name;
} ThingPrivate;

GType thing_get_type(void);
G_DEFINE_TYPE_WITH_PRIVATE(Thing, thing, G_TYPE_OBJECT)

static void thing_class_init(ThingClass *class G_GNUC_UNUSED) {}

static void thing_init(Thing *thing G_GNUC_UNUSED) {}

static void *kept;

static void lose_one(void) {
    g_object_new(thing_get_type(), NULL);
}

int main(void) {
    for (int i = 0; i < 1000; i++)
        g_object_unref(g_object_new(thing_get_type(), NULL));
    kept = g_object_new(thing_get_type(), NULL);
    lose_one();
    return !kept;
}
