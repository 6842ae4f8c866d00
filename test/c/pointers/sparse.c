// Huge memory of every kind, in which only a few pages are touched. Each of those has the only pointer to a block.
// The argument is a file in /dev/shm, of which the program writes one page, and drops it from its page table.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t huge = (size_t)64 << 30, small = 16 << 20;
static char *volatile block;
static pthread_barrier_t started;

__attribute__((noinline)) static void keep_in(char *memory, size_t size) {
    for (size_t at = 0; at < size; at += size / 4)
        *(void **)(memory + at) = malloc(24);
    *(void **)(memory + size - 8) = malloc(24);
}

static char *map(size_t size, int flags, int fd) {
    if (fd >= 0 && ftruncate(fd, (off_t)size) != 0)
        abort();
    flags |= MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static void *keep_on_stack(void *unused) {
    void *volatile held = malloc(24);
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return held ? unused : NULL;
}

__attribute__((noinline)) static void lose(void) {
    void *volatile lost = malloc(1004);
    lost = NULL;
    (void)lost;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    keep_in(map(huge, MAP_PRIVATE, -1), huge);
    keep_in(map(huge, MAP_SHARED, -1), huge);
    keep_in(map(huge, MAP_PRIVATE, memfd_create("private", 0)), huge);
    keep_in(map(huge, MAP_SHARED, memfd_create("shared", 0)), huge);
    block = malloc(small);
    keep_in(block, small);

    char *dropped[] = {map(small, MAP_SHARED, -1), map(small, MAP_SHARED, open(argv[1], O_RDWR))};
    for (int i = 0; i < 2; i++) {
        *(void **)(dropped[i] + small / 2) = malloc(24);
        madvise(dropped[i], small, MADV_DONTNEED);
    }

    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, map(huge, MAP_PRIVATE, -1), huge);
    pthread_barrier_init(&started, NULL, 2);
    if (pthread_create(&thread, &attributes, keep_on_stack, NULL) != 0)
        abort();
    pthread_barrier_wait(&started);
    lose();
    return 0;
}
