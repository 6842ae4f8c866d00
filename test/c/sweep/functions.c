// Calls the allocation function that argv[1] names twice, as the first and second allocation of the program, or for a
// resize as the second and third. It prints how each call went.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *old;

static void *aligned(void) {
    void *untouched = &old, *block = untouched;
    errno = posix_memalign(&block, 64, 32);
    if (errno && block != untouched)
        abort();
    return errno ? NULL : block;
}

static void *resized(void *block) {
    if (strcmp(block ? block : old, "kept") != 0)
        abort();
    if (block)
        old = block;
    return block;
}

static void *call(const char *name) {
#define CASE(function, expression)                                                                                     \
    if (strcmp(name, #function) == 0)                                                                                  \
        return expression;
    CASE(malloc, malloc(32))
    CASE(calloc, calloc(4, 8))
    CASE(posix_memalign, aligned())
    CASE(aligned_alloc, aligned_alloc(64, 64))
    CASE(memalign, memalign(64, 32))
    CASE(valloc, valloc(32))
    CASE(pvalloc, pvalloc(32))
    CASE(strdup, strdup(name))
    CASE(realloc, resized(realloc(old, 4096)))
    CASE(reallocarray, resized(reallocarray(old, 64, 64)))
    abort();
}

int main(int count, char **words) {
    const char *outcomes[2];
    if (count > 1 && strncmp(words[1], "realloc", strlen("realloc")) == 0)
        old = strdup("kept");
    for (int i = 0; i < 2; i++) {
        errno = 0;
        void *block = call(words[1]);
        outcomes[i] = block ? "ok" : errno == ENOMEM ? "ENOMEM" : "another error";
        if (!old)
            free(block);
    }
    free(old);
    printf("%s, %s\n", outcomes[0], outcomes[1]);
}
