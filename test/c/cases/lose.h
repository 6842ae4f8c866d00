/* Ways to leak, for the programs in this folder. A test tells their leaks apart by size. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER static __attribute__((noinline, unused))

static void *volatile last_block;

HELPER void lose(size_t bytes) {
    last_block = malloc(bytes);
    last_block = NULL;
}

HELPER void lose_at_depth(size_t bytes, int depth) {
    if (depth)
        lose_at_depth(bytes, depth - 1);
    else
        lose(bytes);
    __asm__ volatile("");
}

/* The stack is longer than memtrack records. */
HELPER void lose_deeply(size_t bytes) {
    lose_at_depth(bytes, 600);
}

/* Each size gets a stack of its own, so that no two share an entry of the report. */
HELPER void *run_loser(void *bytes) {
    lose_at_depth((size_t)bytes, (size_t)bytes % 100);
    return NULL;
}

HELPER void lose_in_thread(size_t bytes) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_loser, (void *)bytes);
    pthread_join(thread, NULL);
}

HELPER void lose_in_fork(size_t bytes) {
    pid_t child = fork();
    if (child == 0) {
        lose(bytes);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* A straggler makes its first allocation only when it is released. */
static pthread_t straggler;
static sem_t released;

HELPER void *run_straggler(void *bytes) {
    while (sem_wait(&released) != 0)
        continue;
    return run_loser(bytes);
}

HELPER void start_straggler(size_t bytes) {
    sem_init(&released, 0, 0);
    pthread_create(&straggler, NULL, run_straggler, (void *)bytes);
}

HELPER void release_straggler(void) {
    sem_post(&released);
    pthread_join(straggler, NULL);
}
