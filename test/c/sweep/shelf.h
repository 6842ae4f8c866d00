// A small library. Its functions return 0 or a block, unless an allocation fails. Those that end in _badly then leak.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct book {
    int refcount;
    char *title;
};

struct shelf {
    struct book **books;
    size_t count;
};

struct book *book_new(const char *title);
struct book *book_new_badly(const char *title);
struct book *book_new_twice_badly(const char *title);
void book_unref(struct book *book);
// Keeps a pointer to the title until the next call.
struct book *book_parse(const char *title);
int book_lend_badly(struct book *book);
// These take the book over if they succeed.
int shelf_add(struct shelf *shelf, struct book *book);
int shelf_add_badly(struct shelf *shelf, struct book *book);
void shelf_clear(struct shelf *shelf);

#ifdef __cplusplus
}
#endif
