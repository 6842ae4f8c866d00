/* Threads that are nearly always inside malloc or free, until SIGUSR1. Fails if a block has changed under one. */
#include <pthread.h>
#include <signal.h>

#include "scene.h"

enum { THREADS = 4, BLOCKS = 2000 };

static int done;
static pthread_barrier_t stocked;

static void *churn(void *seed) {
    unsigned state = (unsigned)(size_t)seed;
    int *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        *(blocks[i] = malloc(2000)) = i;
    pthread_barrier_wait(&stocked);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
        int i = rand_r(&state) % BLOCKS;
        if (*blocks[i] != i)
            abort();
        free(blocks[i]);
        *(blocks[i] = malloc(4 + (size_t)rand_r(&state) % 4000)) = i;
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    sigset_t stop;
    int signal;
    sigemptyset(&stop);
    sigaddset(&stop, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    pthread_barrier_init(&stocked, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    pthread_barrier_wait(&stocked);
    say("pid", (size_t)getpid());
    sigwait(&stop, &signal);
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
