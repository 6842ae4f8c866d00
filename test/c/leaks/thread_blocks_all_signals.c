// One thread blocks every signal and another waits for them all. Each has dropped a block and still holds one.
// cflags: -O1 -g -pthread
// expect: definite 620 2 in lose_one
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t ready;
static void *volatile sink[2];

__attribute__((noinline)) static void lose_one(long which)
{
    sink[which] = malloc(310);
    sink[which] = NULL;
}

static void *work(void *waits)
{
    sigset_t all;
    int number;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    lose_one((long)waits);
    void *volatile held = malloc(311);
    sem_post(&ready);
    if (waits)
        sigwait(&all, &number);
    else
        pause();
    free(held);
    abort();
}

int main(void)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    for (long waits = 0; waits < 2; waits++)
        if (pthread_create(&thread, NULL, work, (void *)waits) != 0 || sem_wait(&ready) != 0)
            return 1;
    return 0;
}
