/* Each case leaves a reference count too high. */
#include <pthread.h>
#include <stdatomic.h>

#include "cases.h"

struct object {
    int kind;
    unsigned refcount;
};

/* The count is in a header, and the text follows the struct. */
struct string {
    struct object base;
    size_t length;
};

APART struct object *string_new(const char *text) {
    struct string *string = malloc(sizeof *string + strlen(text) + 1);
    string->base.refcount = 1;
    string->length = strlen(strcpy((char *)(string + 1), text));
    return &string->base;
}

APART void object_ref(struct object *object) { object->refcount++; }

APART void object_unref(struct object *object) {
    if (--object->refcount == 0)
        free(object);
}

APART void borrow(struct object *object, int times) {
    for (int i = 0; i < times; i++) {
        object_ref(object);
        object_unref(object);
    }
    use(NULL);
}

APART void keep(struct object *object) {
    object_ref(object);
    use(NULL);
}

APART void lose(struct object *object, int times) {
    borrow(object, times);
    keep(object);
    object_unref(object);
    use(NULL);
}

static void extra(void) { lose(string_new("extra"), 20); }

static void busy(void) { lose(string_new("busy"), 100000); }

/* Four blocks take every watchpoint, and leave none for their counts. */
static void four(void) {
    lose(string_new("a"), 1);
    lose(string_new("b"), 1);
    lose(string_new("c"), 1);
    lose(string_new("d"), 1);
    use(NULL);
}

/* Only the functions that change a member called count show what it counts. */
struct bag {
    long count;
    char name[24];
};

APART struct bag *bag_new(void) { return calloc(1, sizeof(struct bag)); }
APART void bag_retain(struct bag *bag) {
    bag->count++;
    use(bag);
}

APART void bag_add(struct bag *bag) {
    bag->count += yes;
    use(bag);
}

static void retained(void) {
    struct bag *bag = bag_new();
    bag_retain(bag);
    bag_retain(bag);
    use(NULL);
}

static void length(void) {
    struct bag *bag = bag_new();
    bag_add(bag);
    bag_add(bag);
    use(NULL);
}

struct job {
    atomic_int refs;
    char name[20];
};

APART void *work(void *argument) {
    struct job *job = argument;
    atomic_fetch_add(&job->refs, 1);
    return NULL;
}

static void threaded(void) {
    struct job *job = calloc(1, sizeof *job);
    pthread_t thread;
    pthread_create(&thread, NULL, work, job);
    pthread_join(thread, NULL);
    use(job);
}

MAIN(CASE(extra), CASE(busy), CASE(four), CASE(retained), CASE(length), CASE(threaded))
