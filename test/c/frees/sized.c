// An allocator with C23's sized frees, which memtrack takes for jemalloc, or else a program that misuses them.
#include <stdlib.h>

void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

#ifdef ALLOCATOR
void *mallocx(size_t size, int flags) { return NULL; }
size_t sallocx(void *block, int flags) { return 0; }
void free_sized(void *block, size_t size) {}
void free_aligned_sized(void *block, size_t alignment, size_t size) {}
#else
int main(void) {
    free_sized(malloc(10), 10);
    free_aligned_sized(aligned_alloc(64, 128), 64, 128);
    free_sized(malloc(20), 10);
    free_aligned_sized(aligned_alloc(64, 128), 64, 64);
}
#endif
