/* Linked into a program, this takes every allocation away from a preloaded library. */
#include <stdint.h>
#include <string.h>

enum { HEADER = 16 };
static _Alignas(HEADER) char arena[1 << 20];
static size_t used;

static void *take(size_t size) {
    if (size > sizeof arena / 2 || used > sizeof arena / 4)
        return NULL;
    memcpy(arena + used, &size, sizeof size);
    void *block = arena + used + HEADER;
    used += (size + 2 * HEADER - 1) / HEADER * HEADER;
    return block;
}

void *malloc(size_t size) {
    return take(size);
}

void *calloc(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? NULL : take(count * size);
}

void *realloc(void *old, size_t size) {
    size_t old_size = 0;
    void *block = take(size);
    if (!old || !block)
        return block;
    memcpy(&old_size, (char *)old - HEADER, sizeof old_size);
    return memcpy(block, old, old_size < size ? old_size : size);
}

void free(void *block) {
    (void)block;
}
