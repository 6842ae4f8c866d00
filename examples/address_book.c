/* The program of `make demo`. It forgets to free the name of a contact that it removes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct contact {
    char *name;
    struct contact *next;
};

static struct contact *add_contact(struct contact *book, const char *name) {
    struct contact *contact = malloc(sizeof *contact);
    if (!contact)
        abort();
    contact->name = strdup(name);
    contact->next = book;
    return contact;
}

static struct contact *remove_first(struct contact *book) {
    struct contact *rest = book->next;
    free(book); /* The leak: free(book->name) belongs before this. */
    return rest;
}

int main(void) {
    const char *names[] = {"plumber", "dentist", "bicycle repairs"};
    struct contact *book = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        book = add_contact(book, names[i]);
    while (book) {
        printf("calling %s\n", book->name);
        book = remove_first(book);
    }
    return 0;
}
