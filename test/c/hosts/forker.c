// Forks in each way that libc offers. Every child loses a block, and goes many times round its ring while its parent
// does the same, which would garble a ring that they shared. A handler that allocates is registered before any
// constructor has run.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "../trees/common.h"

LOSER(lose_in_parent, 100)
LOSER(lose_in_child, 200)
LOSER(lose_in_handler, 300)

static void register_handler(void) {
    CHECK(pthread_atfork(NULL, NULL, lose_in_handler) == 0);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = register_handler;

static int be_child(void *unused) {
    churn();
    lose_in_child();
    exit(unused != NULL);
}

static void follow(long child) {
    if (child == 0)
        be_child(NULL);
    churn();
    reap((pid_t)child, 0);
}

int main(void) {
    enum { STACK_BYTES = 1 << 16 };
    char *stack = malloc(STACK_BYTES);
    follow(fork());
    follow(syscall(SYS_fork));
    follow(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    follow(clone(be_child, stack + STACK_BYTES, SIGCHLD, NULL));
    free(stack);
    lose_in_parent();
    say("ok");
    return 0;
}
