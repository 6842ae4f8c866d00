// A preloaded library that sends every open to another file, as fakechroot would.
#define _GNU_SOURCE
#include <dlfcn.h>

int open(const char *path, int flags, int mode) {
    (void)path;
    int (*next)(const char *, int, ...) = dlsym(RTLD_NEXT, "open");
    int descriptor = next("/dev/full", flags, mode);
    __asm__ volatile("" : "+r"(descriptor));
    return descriptor;
}
