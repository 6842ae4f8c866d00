// Makes a child in the way that argv[1] names. Each side loses a block, and the child keeps another that only an
// inherited block points to.
#define _GNU_SOURCE
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <sys/syscall.h>

#include "common.h"

LOSER(lose_before, 10)
LOSER(lose_in_child, 20)
LOSER(lose_after, 30)

static void *volatile *volatile inherited;
static volatile pid_t made;

static int child(void *unused) {
    (void)unused;
    *inherited = malloc(40);
    lose_in_child();
    return 7;
}

static void run(pid_t pid) {
    if (pid == 0)
        _exit(child(NULL));
    made = pid;
}

static void *fork_in_thread(void *unused) {
    run(fork());
    return unused;
}

static void fork_in_handler(int number) {
    (void)number;
    run(fork());
}

int main(int argc, char **argv) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    CHECK(argc == 2);
    const char *how = argv[1];
    inherited = calloc(1, sizeof *inherited);
    lose_before();
    pthread_t thread;
    int master;
    if (is(how, "fork"))
        run(fork());
#if __GLIBC_PREREQ(2, 34)
    else if (is(how, "_Fork"))
        run(_Fork());
#endif
    else if (is(how, "forkpty"))
        run(forkpty(&master, NULL, NULL, NULL));
    else if (is(how, "raw"))
        run((pid_t)syscall(SYS_fork));
    else if (is(how, "clone"))
        made = clone(child, stack + sizeof stack, SIGCHLD, NULL);
    else if (is(how, "thread"))
        CHECK(pthread_create(&thread, NULL, fork_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    else if (is(how, "handler"))
        CHECK(signal(SIGUSR2, fork_in_handler) != SIG_ERR && raise(SIGUSR2) == 0);
    reap(made, 7);
    lose_after();
    return 0;
}
