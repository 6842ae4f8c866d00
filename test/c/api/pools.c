/* Arenas in a heap block, in a mapping and in static data. Each function says what becomes of its objects. */
#define _GNU_SOURCE
#include <memtrack.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct arena {
    char *next;
    const char *space;
};

static void *volatile kept[8];
static char static_memory[1024] __attribute__((aligned(16)));
#define STEP __attribute__((noinline)) static void

static inline __attribute__((always_inline)) void **take(struct arena *arena, size_t size) {
    void **object = (void **)arena->next;
    arena->next += size;
    memset(object, 0, size);
    memtrack_track_alloc(object, size, arena->space);
    return object;
}

STEP lose_chain(char *memory, const char *space) {
    struct arena arena = {memory + 16, space};
    void **head = take(&arena, 32);
    head[0] = take(&arena, 48);
    head[1] = malloc(5);
}

STEP keep_chain(char *memory) {
    struct arena arena = {memory + 512, "kept"};
    void **head = kept[3] = take(&arena, 32);
    head[0] = take(&arena, 48);
    head[1] = malloc(6);
}

STEP hold_from_behind_objects(char *memory) {
    *(void **)(memory + 1016) = malloc(7);
}

STEP free_with_the_arena(void) {
    char *memory = malloc(1024);
    struct arena arena = {memory, "dropped"};
    take(&arena, 64);
    take(&arena, 64);
    free(memory);
}

STEP unmap_with_the_arena(void) {
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct arena arena = {memory, "unmapped"};
    take(&arena, 64);
    munmap(memory, 4096);
    kept[6] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

STEP shrink_in_place(void) {
    char *block = malloc(4096), *mapping = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memtrack_track_alloc(block + 64, 32, "shrunk");
    memtrack_track_alloc(block + 3000, 32, "shrunk");
    memtrack_track_alloc(mapping + 64, 32, "shrunk");
    block = realloc(block, 2048);
    mapping = mremap(mapping, 8192, 4096, 0);
    memtrack_track_free(block + 64, "shrunk");
    memtrack_track_free(mapping + 64, "shrunk");
    free(block);
}

STEP reset_as_an_object(char *memory) {
    struct arena arena = {memory + 2048, "reset"};
    memtrack_track_alloc(memory + 2048, 512, "arenas");
    take(&arena, 64);
    take(&arena, 64);
    memtrack_track_free(memory + 2048, "arenas");
}

STEP leave_on_the_stack(void) {
    char memory[1024] __attribute__((aligned(16)));
    struct arena arena = {memory + 64, "on the stack"};
    take(&arena, 32);
}

STEP lose_the_whole_arena(void) {
    struct arena arena = {malloc(300), "lost"};
    take(&arena, 64);
}

STEP reset_and_reuse(char *memory) {
    for (int round = 0; round < 3; round++) {
        struct arena arena = {memory + 256, "reused"};
        kept[4] = take(&arena, 64);
    }
}

STEP carve_a_slab(char *memory) {
    struct arena slabs = {memory + 512, "slabs"};
    struct arena cells = {(char *)take(&slabs, 256), "cells"};
    kept[5] = take(&cells, 16);
    take(&cells, 24);
}

STEP clear_stack(void) {
    volatile char room[4096];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

int main(void) {
    char *block = kept[0] = malloc(1024);
    char *mapping = kept[1] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lose_chain(block, "in block");
    lose_chain(mapping, "in mapping");
    lose_chain(static_memory, "in data");
    keep_chain(block);
    hold_from_behind_objects(block);
    free_with_the_arena();
    lose_the_whole_arena();
    reset_and_reuse(block);
    carve_a_slab(mapping);
    unmap_with_the_arena();
    shrink_in_place();
    reset_as_an_object(mapping);
    leave_on_the_stack();
    clear_stack();
    return 0;
}
