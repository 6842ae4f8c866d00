// As a library, it has functions of mimalloc 2.2.7 that older packages lack. With -DUSER it is a program that calls
// them.
#include <sys/mman.h>

#include "../trees/common.h"

void *mi_umalloc(size_t size, size_t *usable);
void *mi_urealloc(void *block, size_t size, size_t *usable_before, size_t *usable);
void mi_ufree(void *block, size_t *usable);
char *mi_stats_get_json(size_t size, char *buffer);

#ifdef USER
static size_t usable;

__attribute__((noinline)) static void lose_json(void) {
    sink = mi_stats_get_json(0, NULL);
}

__attribute__((noinline)) static void lose_umalloc(void) {
    sink = mi_umalloc(101, &usable);
}

__attribute__((noinline)) static void lose_urealloc(void) {
    sink = mi_urealloc(mi_umalloc(8, &usable), 5000, NULL, &usable);
}

int main(void) {
    char buffer[8];
    CHECK(mi_stats_get_json(sizeof buffer, buffer) == buffer);
    mi_ufree(mi_stats_get_json(0, buffer), &usable);
    mi_ufree(mi_stats_get_json(sizeof buffer, NULL), &usable);
    lose_json();
    lose_umalloc();
    lose_urealloc();
    sink = NULL;
    return 0;
}
#else
enum { HEADER_BYTES = 64, BLOCK_BYTES = 8192 };

size_t mi_usable_size(void *block) {
    return block ? BLOCK_BYTES : 0;
}

void *mi_malloc(size_t size) {
    CHECK(size <= BLOCK_BYTES);
    char *segment = mmap(NULL, HEADER_BYTES + BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(segment != MAP_FAILED);
    return segment + HEADER_BYTES;
}

void *mi_umalloc(size_t size, size_t *usable) {
    *usable = BLOCK_BYTES;
    return mi_malloc(size);
}

void *mi_urealloc(void *block, size_t size, size_t *usable_before, size_t *usable) {
    if (usable_before)
        *usable_before = BLOCK_BYTES;
    return memcpy(mi_umalloc(size, usable), block, BLOCK_BYTES);
}

void mi_ufree(void *block, size_t *usable) {
    *usable = mi_usable_size(block);
}

char *mi_stats_get_json(size_t size, char *buffer) {
    return strcpy(size && buffer ? buffer : mi_malloc(100), "{}");
}
#endif
