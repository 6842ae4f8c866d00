/* A shared library of allocation wrappers. */
#include "text.h"

#include <stdlib.h>
#include <string.h>

void *xmalloc(size_t bytes) {
    void *block = malloc(bytes);
    if (!block)
        abort();
    return block;
}

void *zalloc(size_t bytes) {
    void *block = calloc(1, bytes);
    return block;
}

char *text_new(const char *text) {
    char *copy = xmalloc(strlen(text) + 1);
    strcpy(copy, text);
    return copy;
}
