// Ends threads in every way. Those that are left unjoined are made by forget.
#include "scenes.h"

#include <sched.h>
#include <threads.h>

static volatile pid_t tid;

static void *end(void *detaches) {
    if (detaches)
        pthread_detach(pthread_self());
    tid = (pid_t)syscall(SYS_gettid);
    return NULL;
}

static void await_end(void) {
    while (!tid || syscall(SYS_tgkill, getpid(), tid, 0) == 0)
        sched_yield();
    tid = 0;
}

APART pthread_t run(const pthread_attr_t *attributes, void *detaches) {
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, end, detaches) == 0);
    await_end();
    return thread;
}

APART void forget(const pthread_attr_t *attributes) {
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, end, NULL) == 0);
    await_end();
}

static void *sleep_for_ever(void *unused) {
    for (;;)
        pause();
    return NULL;
}

SCENE(released) {
    pthread_t thread;
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_join(run(NULL, NULL), NULL);
    forget(NULL);
    pthread_detach(run(NULL, NULL));
    CHECK(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
    run(NULL, &detached);
    run(&detached, NULL);
}

SCENE(own_stacks) {
    static _Alignas(4096) char stacks[2][1 << 17];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks[0], sizeof *stacks);
    pthread_join(run(&attributes, NULL), NULL);
    pthread_attr_setstack(&attributes, stacks[1], sizeof *stacks);
    forget(&attributes);
}

SCENE(forks) {
    pthread_t parents = run(NULL, NULL);
    pid_t child = fork();
    if (child == 0) {
        forget(NULL);
        return;
    }
    reap(child, 0);
    pthread_join(parents, NULL);
}

static int end_c11(void *unused) {
    return end(NULL) != NULL;
}

SCENE(c11) {
    thrd_t thread;
    CHECK(thrd_create(&thread, end_c11, NULL) == thrd_success);
    await_end();
}

SCENE(waits) {
    forget(NULL);
    await_test("ended");
}
