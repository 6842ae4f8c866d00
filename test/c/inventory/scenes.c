/* Takes memory in the way that the argument names. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scene.h"

void *__libc_malloc(size_t);
void __libc_free(void *);

/* The loader calls this before any constructor, so before memtrack can point those names at its hooks. */
static void *(*volatile real_malloc)(size_t);
static void (*volatile real_free)(void *);

static void note_real_functions(void) {
    real_malloc = __libc_malloc;
    real_free = __libc_free;
}

__attribute__((section(".preinit_array"), used)) static void (*const at_start)(void) = note_real_functions;

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, WRITABLE = PROT_READ | PROT_WRITE, KEPT = 4000 };

static void *volatile kept[KEPT];

static void *touch(void *start, size_t bytes) {
    say("start", (uintptr_t)start);
    return memset(start, 1, bytes);
}

static void unseen_malloc(void) {
    for (int i = 1; i <= 100; i++)
        kept[i] = real_malloc(50000 - 8);
    say("start", (uintptr_t)kept[1] - 16);
}

static void unseen_large_malloc(void) {
    kept[1] = real_malloc(8 * MIB - 4096);
    say("start", (uintptr_t)kept[1] - 16);
}

static void unseen_free(void) {
    kept[1] = malloc(50000 - 8);
    kept[2] = malloc(100);
    real_free(kept[1]);
}

/* The kernel joins it to its neighbours, a mapping of the program's and a block. */
static void raw_mmap(void) {
    kept[1] = mmap(NULL, 3 * MIB, WRITABLE, ANONYMOUS, -1, 0);
    touch((void *)syscall(SYS_mmap, NULL, 8 * MIB, WRITABLE, ANONYMOUS, -1, 0), 8 * MIB);
    kept[2] = malloc(5 * MIB);
}

static void raw_brk(void) {
    long end = syscall(SYS_brk, 0);
    syscall(SYS_brk, end + 8 * MIB);
    touch((void *)end, 8 * MIB);
}

static void own_mappings(void) {
    char *mapping = mmap(NULL, 8 * MIB, WRITABLE, ANONYMOUS, -1, 0);
    munmap(mapping + 4 * MIB, 4 * MIB);
    kept[1] = touch(mremap(mapping, 4 * MIB, 16 * MIB, MREMAP_MAYMOVE), 16 * MIB);
    kept[2] = touch(sbrk(2 * MIB), 2 * MIB);
    kept[3] = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    /* The heap goes on past what the program took. */
    for (int i = 4; i < 100; i++)
        kept[i] = malloc(10000);
    for (int i = 4; i < 100; i += 2)
        free(kept[i]);
}

static void blocked_break(void) {
    kept[1] = mmap(sbrk(0), 4096, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0);
    for (int i = 2; i < KEPT; i++)
        kept[i] = malloc(1500);
    for (int i = 2; i < KEPT; i += 2)
        free(kept[i]);
    say_mallinfo();
}

static void forked(void) {
    for (int i = 1; i < 1000; i++)
        kept[i] = malloc(1000);
    if (fork() == 0)
        kept[1000] = malloc(777);
    else
        wait(NULL);
}

/* One block at the top keeps the whole heap from shrinking. */
static __attribute__((noinline)) void plug(void) {
    kept[KEPT - 1] = malloc(40);
}

static void plugged(void) {
    for (int i = 1; i <= 100; i++)
        kept[i] = memset(malloc(50000 - 8), 1, 50000 - 8);
    plug();
    for (int i = 1; i <= 100; i++)
        free(kept[i]);
}

static void overflow(void) {
    for (int i = 1; i < 100; i++)
        kept[i] = malloc(2000 - 8);
    for (int i = 60; i < 80; i++)
        free(kept[i]);
    memset(kept[50], 0x7f, 2000);
}

/* A cached chunk that links to itself, whether or not links are mixed with their addresses. */
static void cycle(void) {
    for (int i = 1; i <= 2; i++)
        kept[i] = malloc(200);
    volatile uintptr_t *first = kept[1];
    free(kept[1]);
    free(kept[2]);
    *first ^= (uintptr_t)kept[2];
}

static void nothing_left(void) {
    free(kept[0]);
}

int main(int argc, char **argv) {
#define SCENE(name)                                                                                                    \
    { #name, name }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(unseen_malloc), SCENE(unseen_large_malloc), SCENE(unseen_free), SCENE(raw_mmap), SCENE(raw_brk),
        SCENE(own_mappings),  SCENE(blocked_break),       SCENE(forked),      SCENE(plugged),  SCENE(overflow),
        SCENE(cycle),         SCENE(nothing_left),
    };
    kept[0] = malloc(1000);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
