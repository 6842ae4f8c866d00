// As a library, it stands for a later mimalloc, which has a function that memtrack does not know. With -DUSER it is a
// program that calls that function.
#include <stddef.h>

void *mi_novel_alloc(size_t size);

#ifdef USER
int main(void) {
    return !mi_novel_alloc(10);
}
#else
static char memory[64];

void *mi_novel_alloc(size_t size) {
    return size <= sizeof memory ? memory : NULL;
}

void *mi_malloc(size_t size) {
    return mi_novel_alloc(size);
}

size_t mi_usable_size(void *block) {
    return block ? sizeof memory : 0;
}
#endif
