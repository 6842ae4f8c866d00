// Loses one block and keeps another, and then ends in the way that argv[1] names.
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common.h"

LOSER(lose, 90)

static void *volatile kept;

__attribute__((noinline)) static void keep(void) {
    kept = malloc(11);
}

static void drop_kept(void) {
    kept = NULL;
}

static void leave(int number) {
    say("caught");
    _exit(number);
}

static void *hold(void *started) {
    void *volatile held = malloc(12);
    pthread_barrier_wait(started);
    while (held)
        pause();
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    const char *how = argv[1];
    int status = argc > 2 ? atoi(argv[2]) : 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    churn();
    keep();
    lose();
    if (is(how, "_exit"))
        _exit(status);
    if (is(how, "_Exit"))
        _Exit(status);
    if (is(how, "quick_exit") && at_quick_exit(drop_kept) == 0)
        quick_exit(status);
    if (is(how, "exit_group"))
        syscall(SYS_exit_group, status);
    if (is(how, "crash"))
        *(volatile int *)sink = 1;
    if (is(how, "abort"))
        abort();
    if (is(how, "kill"))
        raise(SIGKILL);
    if (is(how, "catch"))
        signal(SIGTERM, leave);
    if (is(how, "threads")) {
        pthread_t thread;
        pthread_barrier_t started;
        pthread_barrier_init(&started, NULL, 2);
        CHECK(pthread_create(&thread, NULL, hold, &started) == 0);
        pthread_barrier_wait(&started);
    }
    await_test("ready");
    return 0;
}
