// A library that provides malloc by calling mimalloc.
#include <mimalloc.h>

void *malloc(size_t size) {
    return mi_malloc(size);
}

void free(void *block) {
    mi_free(block);
}
