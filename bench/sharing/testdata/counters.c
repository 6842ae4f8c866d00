/* Four threads call into libc for ever, and count each call in the way that the argument names. A fifth sleeps. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4 };
static struct {
    _Alignas(64) volatile long words[8];
} lines[THREADS];
static __thread volatile long local;
static pthread_barrier_t ready;
static enum { OWN, LOCAL, ATOMIC, NEIGHBOURS, READ, BATCHED, WAYS } way;
static const char *const names[WAYS] = {"own", "local", "atomic", "neighbours", "read", "batched"};

static void *count(void *number) {
    long self = (long)number;
    pthread_barrier_wait(&ready);
    for (unsigned long i = 0;; i++) {
        getppid();
        if (way == LOCAL)
            local++;
        else if (way == ATOMIC || (way == BATCHED && i % 10 == 0))
            __atomic_fetch_add(&lines[0].words[0], 1, __ATOMIC_RELAXED);
        else if (way == NEIGHBOURS)
            lines[0].words[self]++;
        else if (way == READ)
            lines[self].words[0] = lines[(self + 1) % THREADS].words[0];
        else if (way == OWN)
            lines[self].words[0]++;
    }
    return NULL;
}

int main(int argc, char **argv) {
    while (way < WAYS && (argc < 2 || strcmp(argv[1], names[way])))
        way++;
    pthread_barrier_init(&ready, NULL, THREADS + 1);
    pthread_t thread;
    for (long i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, count, (void *)i);
    pthread_barrier_wait(&ready);
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    _exit(0);
}
