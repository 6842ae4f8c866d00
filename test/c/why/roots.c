/* Holds a block in each sort of root, each allocated by a function of its own. With an argument it waits at the end. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void __lsan_ignore_object(const void *block) __attribute__((weak));
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));

#define MAKER(name, size) \
    __attribute__((noinline)) void *name(void) { \
        void *volatile block = calloc(1, size); \
        return block; \
    }

MAKER(for_global, 9000)
MAKER(for_array, 1000)
MAKER(for_static, 102)
MAKER(for_tls, 103)
MAKER(for_stack, 104)
MAKER(for_mapping, 105)
MAKER(for_region, 106)
MAKER(for_ignored, 107)
MAKER(for_interior, 108)
MAKER(for_both, 109)
MAKER(for_two_globals, 110)
MAKER(for_few_and_many, 11)

void *plain, *array[8], *also_on_stack, *first, *second, *few, *many[4];
char *middle;
__thread void *local;
static pthread_barrier_t ready;

__attribute__((noinline)) static void remember(void) {
    static void *volatile memo;
    if (!memo)
        memo = for_static();
}

static void *work(void *unused) {
    void *volatile on_stack[2] = {for_stack(), also_on_stack};
    printf("worker %ld\n", syscall(SYS_gettid));
    pthread_barrier_wait(&ready);
    pause();
    return on_stack[0] ? unused : on_stack[1];
}

static void **new_page(void) { return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

__attribute__((noinline)) static void fill(void) {
    plain = for_global();
    for (volatile int i = 2; i < 8; i++)
        array[i] = for_array();
    remember();
    local = for_tls();
    new_page()[5] = for_mapping();
    void **region = new_page() + 8;
    region[1] = for_region();
    __lsan_register_root_region(region, 64);
    __lsan_ignore_object(for_ignored());
    middle = (char *)for_interior() + 40;
    also_on_stack = for_both();
    first = second = for_two_globals();
    for (volatile int i = 0; i < 5; i++) {
        void **volatile place = i ? &many[i - 1] : &few;
        *place = for_few_and_many();
    }
}

__attribute__((noinline)) static void wipe_stack(void) {
    volatile char area[16384];
    for (size_t i = 0; i < sizeof area; i++)
        area[i] = 0;
}

int main(int argc, char **argv) {
    (void)argv;
    fill();
    wipe_stack();
    pthread_t worker;
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&worker, NULL, work, NULL);
    pthread_barrier_wait(&ready);
    printf("pid %d waits\n", getpid());
    fflush(stdout);
    if (argc > 1)
        pause();
    return 0;
}
