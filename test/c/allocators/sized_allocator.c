// An allocator that has C23's sized frees, as the newest jemalloc and tcmalloc do. It is built on libc's, so that it
// works everywhere. Its free calls free_sized through the PLT.
#include <stddef.h>

void *__libc_malloc(size_t size), *__libc_memalign(size_t alignment, size_t size), __libc_free(void *block);

void *malloc(size_t size) {
    return __libc_malloc(size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return __libc_memalign(alignment, size);
}

void free_sized(void *block, size_t size) {
    (void)size;
    __libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment, (void)size;
    __libc_free(block);
}

void free(void *block) {
    free_sized(block, 0);
}
