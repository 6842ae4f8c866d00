/* A module that is opened later, or preloaded with a strlen of its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

void *address_of_strcmp(void) {
    return strcmp;
}

void clear(void *block, size_t bytes) {
    memset(block, 0, bytes);
    __asm__ volatile("");
}

#ifdef WRAPS
int wrapped_calls;

size_t strlen(const char *text) {
    size_t (*next)(const char *) = dlsym(RTLD_NEXT, "strlen");
    wrapped_calls++;
    return next(text);
}
#endif
