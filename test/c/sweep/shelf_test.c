// Tests of shelf.c, which bail out of a failed check as real ones do. argv[1] names those to run. Only the file's name
// says that they are tests.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "shelf.h"

static int failures;
static jmp_buf runner;

#define CHECK(condition)                                                                                               \
    if (!(condition)) {                                                                                                \
        failures++;                                                                                                    \
        return;                                                                                                        \
    }

__attribute__((noinline)) static void assert_that(int condition) {
    if (!condition) {
        failures++;
        longjmp(runner, 1);
    }
}

static void returns(void) {
    struct shelf shelf = {0};
    struct book *first = book_new("first");
    CHECK(first)
    struct book *second = book_new("second");
    CHECK(second)
    CHECK(shelf_add(&shelf, first) == 0)
    CHECK(shelf_add(&shelf, second) == 0)
    shelf_clear(&shelf);
}

static void jumps(void) {
    struct shelf shelf = {0};
    for (int i = 0; i < 2; i++) {
        struct book *book = book_new("any");
        assert_that(book && shelf_add(&shelf, book) == 0);
    }
    assert_that(shelf_add(&shelf, book_new("passed on at once")) == 0);
    assert_that(shelf.books[2] != NULL);
    shelf_clear(&shelf);
}

static void parses_once(void) {
    char *title = strdup("a title");
    CHECK(title)
    struct book *book = book_parse(title);
    CHECK(book)
    book_unref(book);
    free(title);
}

static void parses_again(void) {
    struct book *book = book_parse("another");
    CHECK(book)
    book_unref(book);
}

static void constructs_badly(void) {
    struct book *first = book_new("first");
    CHECK(first)
    struct book *second = book_new_badly("second");
    CHECK(second)
    book_unref(first);
    book_unref(second);
}

static void grows_badly(void) {
    struct shelf shelf = {0};
    struct book *book = book_new("twice");
    CHECK(book)
    book->refcount++;
    CHECK(shelf_add_badly(&shelf, book) == 0)
    CHECK(shelf_add_badly(&shelf, book) == 0)
    shelf_clear(&shelf);
}

static void lends_badly(void) {
    struct book *book = book_new("lent");
    CHECK(book)
    failures += book_lend_badly(book) != 0;
    book_unref(book);
}

static void frees_badly(void) {
    struct book *book = book_new_twice_badly("a title");
    CHECK(book)
    book_unref(book);
}

static void trusts(void) {
    struct book *book = book_new("unchecked");
    book_unref(book);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } all[] = {{"returns", returns},
               {"jumps", jumps},
               {"parses", parses_once},
               {"parses", parses_again},
               {"constructs badly", constructs_badly},
               {"grows badly", grows_badly},
               {"lends badly", lends_badly},
               {"frees badly", frees_badly},
               {"trusts", trusts}};
    for (volatile size_t i = 0; count > 1 && i < sizeof all / sizeof *all; i++)
        if (strcmp(words[1], all[i].name) == 0 && setjmp(runner) == 0)
            all[i].run();
    return failures > 0;
}
