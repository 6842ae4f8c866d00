// Frees blocks of each size that still point to another, in the main arena and in a thread's. It also keeps blocks
// through mappings of its own, which lie between the allocator's. The argument says what it does to the heap first.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../trees/common.h"

enum { PAGE = 4096, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, ROUNDS = 8, FILLERS = 10, FILLER_BYTES = 100000 };

static void *volatile kept[ROUNDS * FILLERS + 2], *volatile owners[ROUNDS];

// The allocator writes to the first words of a free block.
struct owner {
    long overwritten[4];
    void *volatile child;
};

__attribute__((noinline)) static void give_child(struct owner *owner) {
    owner->child = malloc(72);
}

static void *new_owner(size_t alignment, size_t bytes) {
    struct owner *owner = alignment ? memalign(alignment, bytes) : malloc(bytes);
    give_child(owner);
    return owner;
}

static void *lose_three(void *unused) {
    free(new_owner(0, sizeof(struct owner)));
    free(new_owner(0, 5000));
    free(new_owner(0, 3 << 20));
    return unused;
}

// Makes the heap grow several times, and loses one child in each part of it.
static void lose_in_each_part(void) {
    for (int round = 0; round < ROUNDS; round++) {
        owners[round] = new_owner(0, FILLER_BYTES);
        for (int i = 0; i < FILLERS; i++)
            kept[round * FILLERS + i] = malloc(FILLER_BYTES);
        void *volatile *own = mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
        own[0] = malloc(10);
        own[16 * PAGE / sizeof *own - 1] = malloc(20);
    }
    for (int round = 0; round < ROUNDS; round++) {
        free(owners[round]);
        owners[round] = NULL;
    }
}

// The first of these has a mapping to itself, which a thread's cache may hand out again.
static void lose_in_mappings(void) {
    void *reused = new_owner(0, 300000), *plain = new_owner(0, 600000), *aligned = new_owner(1 << 16, 1200000);
    free(plain);
    free(aligned);
    free(reused);
    kept[ROUNDS * FILLERS] = malloc(300000);
}

// A coroutine library does this to the stacks that it allocates.
static void protect_a_page(void) {
    void *stack = memalign(PAGE, 4 * PAGE);
    CHECK(mprotect(stack, PAGE, PROT_NONE) == 0);
    kept[ROUNDS * FILLERS + 1] = stack;
}

// glibc calls the hook for more memory up to 2.33.
#if !__GLIBC_PREREQ(2, 34)
static void *more_core(ptrdiff_t bytes) {
    static char *end;
    if (!end)
        end = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
    end += bytes;
    return end - bytes;
}
#endif

static void take_the_break_away(void) {
#if !__GLIBC_PREREQ(2, 34)
    __morecore = more_core;
#else
    CHECK(mmap(sbrk(0), PAGE, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
#endif
}

static void block_the_break(void) {
    free(sink = malloc(1));
    sink = NULL;
    CHECK(mmap(sbrk(0), PAGE, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (is(argv[1], "no break"))
        take_the_break_away();
    if (is(argv[1], "blocked break"))
        block_the_break();
    lose_in_mappings();
    protect_a_page();
    lose_in_each_part();
    lose_three(NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, lose_three, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}
