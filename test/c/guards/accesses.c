// Each case makes one bad access, on the line that has its name in a comment, and then goes on.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../include/memtrack.h"

#define FUNCTION static __attribute__((noinline))

static char *volatile block;

FUNCTION void allocate(size_t bytes) {
    block = malloc(bytes);
}

FUNCTION void release(void) {
    free(block);
    __asm__ volatile("");
}

FUNCTION void write_past(void) {
    allocate(32);
    *(volatile uint32_t *)(block + 32) = 1; // write_past
    release();
}

FUNCTION void read_past(void) {
    allocate(32);
    (void)*(volatile uint16_t *)(block + 40); // read_past
    release();
}

FUNCTION void read_vector_past(void) {
    typedef char vector __attribute__((vector_size(16)));
    allocate(32);
    (void)*(volatile vector *)(block + 32); // read_vector_past
    release();
}

FUNCTION void read_freed(void) {
    allocate(32);
    release();
    (void)*(volatile uint64_t *)(block + 8); // read_freed
}

// The access is the function's first instruction, and the byte before it belongs to another function.
FUNCTION void store(volatile char *place) {
    *place = 1; // write_freed
}

FUNCTION void write_freed(void) {
    void (*volatile call)(volatile char *) = store;
    allocate(32);
    release();
    call(block + 31);
    __asm__ volatile("");
}

FUNCTION void *in_thread(void *unused) {
    (void)*(volatile char *)block; // read_in_thread
    return unused;
}

FUNCTION void read_in_thread(void) {
    pthread_t thread;
    allocate(32);
    release();
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

FUNCTION void write_past_inherited(void) {
    allocate(32);
    if (fork() == 0) {
        *(volatile char *)(block + 32) = 1; // write_past_inherited
        exit(0);
    }
    wait(NULL);
    release();
}

FUNCTION void read_freed_by_parent(void) {
    allocate(32);
    release();
    if (fork() == 0) {
        (void)*(volatile char *)block; // read_freed_by_parent
        exit(0);
    }
    wait(NULL);
}

FUNCTION void write_past_pool(void) {
    allocate(32);
    memtrack_track_alloc(block + 16, 16, "pool");
    *(volatile char *)(block + 32) = 1; // write_past_pool
    memtrack_track_free(block + 16, "pool");
    release();
}

// Only some of the blocks have a guard page, so canaries find the same mistake in the rest.
FUNCTION void write_past_many(void) {
    for (volatile int i = 0; i < 5000; i++) {
        allocate(32);
        *(volatile char *)(block + 32) = 1; // write_past_many
        release();
    }
}

FUNCTION void read_far_past(void) {
    allocate(32);
    char *first = block;
    allocate(32);
    release();
    for (volatile int i = 32; i < 5 * 4096; i++)
        (void)*(volatile char *)(first + i); // read_far_past
    free(first);
}

// The write is made by a hook, while that holds the thread's writer.
FUNCTION void write_in_hook(void) {
    int (*volatile allocate_aligned)(void **, size_t, size_t) = posix_memalign;
    allocate(32);
    release();
    if (allocate_aligned((void **)block, 64, 64) == 0) // write_in_hook
        free(*(void **)block);
}

// The last of many blocks of a site has only canaries.
FUNCTION void allocate_unwatched(void) {
    for (volatile int i = 0; i < 5000; i++) {
        free(block);
        allocate(32);
    }
}

FUNCTION void damage_then_free(void) {
    allocate_unwatched();
    *(volatile char *)(block - 1) = 1;
    release();
}

FUNCTION void damage_then_exit(void) {
    allocate_unwatched();
    *(volatile char *)(block + 32) = 1;
}

FUNCTION void damage_then_abort(void) {
    damage_then_exit();
    abort();
}

FUNCTION void write_null(void) {
    *(volatile uint32_t *)(block + 8) = 1; // write_null
}

FUNCTION void write_impossible(void) {
    block = (char *)0x4141414141414141;
    *(volatile uint16_t *)(block + 2) = 1; // write_impossible
}

FUNCTION void call_null(void) {
    ((void (*)(void))block)(); // call_null
    __asm__ volatile("");
}

#define CASE(name)                                                                                                     \
    if (strcmp(arguments[1], #name) == 0)                                                                              \
        name();

int main(int count, char **arguments) {
    if (count < 2)
        return 2;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    CASE(write_past) CASE(read_past) CASE(read_vector_past) CASE(read_freed) CASE(write_freed) CASE(read_in_thread)
    CASE(write_past_inherited) CASE(read_freed_by_parent) CASE(write_past_pool) CASE(write_past_many)
    CASE(read_far_past) CASE(write_in_hook) CASE(damage_then_free) CASE(damage_then_exit) CASE(damage_then_abort)
    CASE(write_null) CASE(write_impossible) CASE(call_null)
    puts("went on");
    return 0;
}
