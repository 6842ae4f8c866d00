#include "shelf.h"

#include <stdlib.h>
#include <string.h>

static const char *volatile last_parsed;

struct book *book_new(const char *title) {
    struct book *book = (struct book *)malloc(sizeof *book);
    if (!book)
        return NULL;
    book->refcount = 1;
    book->title = strdup(title);
    if (book->title)
        return book;
    free(book);
    return NULL;
}

struct book *book_new_badly(const char *title) {
    struct book *book = (struct book *)malloc(sizeof *book);
    if (!book)
        return NULL;
    book->refcount = 1;
    book->title = strdup(title);
    return book->title ? book : NULL;
}

// An optimiser may merge the two calls of free into one that has no line.
struct book *book_new_twice_badly(const char *title) {
    struct book *book = (struct book *)malloc(sizeof *book);
    if (!book)
        return NULL;
    book->refcount = 1;
    *(char *volatile *)&book->title = strdup(title);
    if (!book->title) {
        free(book);
        return NULL;
    }
    char *volatile spare = strdup(title);
    if (!spare) {
        free(book);
        return NULL;
    }
    free(spare);
    return book;
}

void book_unref(struct book *book) {
    if (--book->refcount > 0)
        return;
    free(book->title);
    free(book);
}

struct book *book_parse(const char *title) {
    last_parsed = title;
    return book_new(title);
}

int book_lend_badly(struct book *book) {
    book->refcount++;
    void *volatile ticket = malloc(8);
    if (!ticket)
        return -1;
    free(ticket);
    book_unref(book);
    return 0;
}

int shelf_add(struct shelf *shelf, struct book *book) {
    struct book **books = (struct book **)realloc(shelf->books, (shelf->count + 1) * sizeof *books);
    if (!books)
        return -1;
    shelf->books = books;
    books[shelf->count++] = book;
    return 0;
}

int shelf_add_badly(struct shelf *shelf, struct book *book) {
    shelf->books = (struct book **)realloc(shelf->books, (shelf->count + 1) * sizeof *shelf->books);
    if (!shelf->books)
        return -1;
    shelf->books[shelf->count++] = book;
    return 0;
}

void shelf_clear(struct shelf *shelf) {
    while (shelf->count > 0)
        book_unref(shelf->books[--shelf->count]);
    free(shelf->books);
}
