// Calls mlockall with the flags that argv[1] lists, and prints what is locked afterwards, in itself, its threads and a
// child. It must print the same under memtrack. Further words in the list:
//   large    it first maps more than the default limit allows
//   confined it first gives up new privileges, as before a seccomp filter
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../trees/common.h"

// The threads' rings alone would be more than the limit of 8 MiB.
enum { THREADS = 24, STACK_BYTES = 64 << 10, MAPPED_BYTES = 1 << 20, PAGE = 4096 };

LOSER(lose_in_parent, 100)
LOSER(lose_in_child, 200)
LOSER(lose_in_thread, 10)

static pthread_barrier_t all_started;

static char *map(size_t bytes) {
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

// msync refuses to invalidate a locked page.
static const char *lock_of(const void *address) {
    return msync((void *)((uintptr_t)address & -PAGE), PAGE, MS_INVALIDATE) != 0 ? "locked" : "unlocked";
}

static const char *residence_of(char *address) {
    unsigned char resident;
    CHECK(mincore(address, PAGE, &resident) == 0);
    return resident & 1 ? "resident" : "absent";
}

static void describe(const char *when, char *old) {
    char line[200], *new = map(MAPPED_BYTES);
    snprintf(line, sizeof line, "%s: code %s, libc %s, data %s, stack %s, old %s %s, new %s %s", when,
             lock_of(describe), lock_of(stdout), lock_of(&all_started), lock_of(line), lock_of(old), residence_of(old),
             lock_of(new), residence_of(new));
    say(line);
    CHECK(munmap(new, MAPPED_BYTES) == 0);
}

static void *work(void *unused) {
    lose_in_thread();
    pthread_barrier_wait(&all_started);
    return unused;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], &small, work, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && mallopt(M_ARENA_MAX, 1));
    const char *words = argv[1];
    int flags = (strstr(words, "current") ? MCL_CURRENT : 0) | (strstr(words, "future") ? MCL_FUTURE : 0) |
                (strstr(words, "onfault") ? MCL_ONFAULT : 0);
    char *old = map(strstr(words, "large") ? 8 * MAPPED_BYTES : MAPPED_BYTES);
    if (strstr(words, "confined"))
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    churn();
    say(mlockall(flags) == 0 ? "success" : strerror(errno));
    describe("parent", old);
    run_threads();
    pid_t child = fork();
    if (child == 0) {
        describe("child", old);
        say(mlockall(flags) == 0 ? "success" : strerror(errno));
        churn();
        lose_in_child();
        return 0;
    }
    reap(child, 0);
    say(mlockall(MCL_CURRENT) == 0 ? "success" : strerror(errno));
    describe("current only", old);
    CHECK(munlockall() == 0);
    describe("after munlockall", old);
    lose_in_parent();
    return 0;
}
