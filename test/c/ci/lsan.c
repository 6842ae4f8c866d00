/* Calls LeakSanitizer's interface through weak references. Its argument names a scenario. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lose.h"

#define WEAK __attribute__((weak))
WEAK void __lsan_disable(void), __lsan_enable(void), __lsan_ignore_object(const void *), __lsan_do_leak_check(void);
WEAK void __lsan_register_root_region(const void *, size_t), __lsan_unregister_root_region(const void *, size_t);
WEAK int __lsan_do_recoverable_leak_check(void);

static void *volatile kept;
static pthread_barrier_t barrier;

static void check(void) {
    scrub();
    printf("%d", __lsan_do_recoverable_leak_check());
    fflush(stdout);
}

static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

static int in_child(void (*function)(void)) {
    int status = 0;
    if (fork() == 0) {
        function();
        scrub();
        exit(0);
    }
    wait(&status);
    return WEXITSTATUS(status);
}

static void plain(void) {
    lose(1);
}

static void disable_nested(void) {
    __lsan_disable();
    __lsan_disable();
    lose(1);
    __lsan_enable();
    lose(2);
    __lsan_enable();
    lose(4);
}

static void *lose_eight(void *unused) {
    lose(8);
    return unused;
}

static void *end_disabled(void *unused) {
    __lsan_disable();
    lose(16);
    return unused;
}

static void disable_per_thread(void) {
    in_thread(end_disabled);
    lose(1);
    __lsan_disable();
    in_thread(lose_eight);
    lose(2);
    __lsan_enable();
}

static void disabled_block_holds(void) {
    __lsan_disable();
    void **parent = calloc(1, 16);
    __lsan_enable();
    *parent = malloc(32);
}

static void disable_in_fork(void) {
    __lsan_disable();
    in_child(plain);
    __lsan_enable();
    lose(2);
}

static void enable_unmatched(void) {
    __lsan_enable();
    lose(1);
}

static void ignore_interior(void) {
    void **parent = calloc(1, 64);
    *parent = malloc(32);
    __lsan_ignore_object((char *)parent + 21);
    lose(1);
}

static void ignore_others(void) {
    __lsan_ignore_object(NULL);
    __lsan_ignore_object(&barrier);
    __lsan_ignore_object((void *)-1);
    void *block = malloc(24);
    __lsan_ignore_object(block);
    free(block);
    lose(24);
}

static void *ignore_kept(void *unused) {
    __lsan_ignore_object(kept);
    return unused;
}

static void ignore_from_thread(void) {
    kept = malloc(40);
    in_thread(ignore_kept);
    kept = NULL;
}

/* A read-only file is no root by itself, unlike a program's other mappings. */
SEPARATE void *region_holding(size_t bytes) {
    FILE *file = tmpfile();
    void *volatile block = malloc(bytes);
    if (write(fileno(file), (void *)&block, sizeof block) < 0)
        abort();
    block = NULL;
    char *region = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE, fileno(file), 0);
    mprotect(region, 4096, PROT_READ);
    fclose(file);
    return region;
}

static void root_region(void) {
    void *region = region_holding(48);
    check();
    __lsan_register_root_region(region, 4096);
    __lsan_register_root_region(region, 4096);
    check();
    __lsan_unregister_root_region(region, 4096);
    check();
    __lsan_unregister_root_region(region, 4096);
    check();
}

static void root_region_half_unreadable(void) {
    __lsan_register_root_region(region_holding(48), 8192);
}

SEPARATE void keep(void) {
    kept = malloc(56);
}

static void recoverable(void) {
    keep();
    check();
    kept = NULL;
    check();
    check();
    lose(2);
}

static void *hold_on_stack(void *unused) {
    void *volatile block = malloc(72);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    free(block);
    return unused;
}

static void recoverable_with_threads(void) {
    pthread_t threads[4];
    pthread_barrier_init(&barrier, NULL, 5);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, hold_on_stack, NULL);
    pthread_barrier_wait(&barrier);
    check();
    check();
    lose(1);
    check();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *check_often(void *unused) {
    for (int i = 0; i < 5; i++) {
        void *volatile block = malloc(72);
        check();
        free(block);
    }
    return unused;
}

static void recoverable_at_once(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, check_often, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void check_lose_check(void) {
    check();
    lose(1);
    check();
}

static void recoverable_in_fork(void) {
    keep();
    printf("%d", in_child(check_lose_check));
    check();
}

static void final_with_leak(void) {
    lose(1);
    scrub();
    __lsan_do_leak_check();
    printf("went on");
}

static void final_clean(void) {
    __lsan_do_leak_check();
    final_with_leak();
}

static void *final_in_thread(void *unused) {
    final_with_leak();
    return unused;
}

static void final_with_threads(void) {
    in_thread(final_in_thread);
}

static void final_in_fork(void) {
    printf("%d", in_child(final_with_leak));
}

static void final_then_fork(void) {
    __lsan_do_leak_check();
    in_child(plain);
}

static void final_then_recoverable(void) {
    __lsan_do_leak_check();
    lose(1);
    check();
}

#define SCENARIO(function)                                                                                             \
    if (strcmp(name, #function) == 0)                                                                                  \
    return function

static void (*scenario(const char *name))(void) {
    SCENARIO(plain);
    SCENARIO(disable_nested);
    SCENARIO(disable_per_thread);
    SCENARIO(disabled_block_holds);
    SCENARIO(disable_in_fork);
    SCENARIO(enable_unmatched);
    SCENARIO(ignore_interior);
    SCENARIO(ignore_others);
    SCENARIO(ignore_from_thread);
    SCENARIO(root_region);
    SCENARIO(root_region_half_unreadable);
    SCENARIO(recoverable);
    SCENARIO(recoverable_with_threads);
    SCENARIO(recoverable_at_once);
    SCENARIO(recoverable_in_fork);
    SCENARIO(final_with_leak);
    SCENARIO(final_clean);
    SCENARIO(final_with_threads);
    SCENARIO(final_in_fork);
    SCENARIO(final_then_fork);
    SCENARIO(final_then_recoverable);
    abort();
}

int main(int argc, char **argv) {
    if (!__lsan_disable)
        return 2;
    scenario(argv[argc - 1])();
    scrub();
    return 0;
}
