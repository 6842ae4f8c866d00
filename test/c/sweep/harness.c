// Checks shelf.c by hand. Nothing here has "test" in its name, and only the macro shows which function is one.
#include <stdlib.h>

#include "shelf.h"

#define CHECK(condition)                                                                                               \
    if (!(condition))                                                                                                  \
    return 1

static int should_add(void) {
    struct book *first = book_new("first");
    CHECK(first);
    struct book *second = book_new("second");
    CHECK(second);
    book_unref(first);
    book_unref(second);
    return 0;
}

static int load(void) {
    struct book *first = book_new("one");
    if (!first)
        return 1;
    struct book *second = book_new("two");
    if (!second)
        return 1;
    book_unref(first);
    book_unref(second);
    return 0;
}

int main(void) {
    void *scratch = malloc(8);
    CHECK(scratch);
    void *more = malloc(8);
    if (!more)
        return 1;
    free(scratch);
    free(more);
    return should_add() || load();
}
