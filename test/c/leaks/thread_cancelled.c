// A cancelled thread takes its stack with it, and the only pointer that was there. Its clean-up handler frees another.
// cflags: -O1 -g -pthread
// expect: definite 210 1 in wait_for_ever
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t ready;

static void *wait_for_ever(void *unused)
{
    void *volatile abandoned = malloc(210);
    pthread_cleanup_push(free, malloc(211));
    sem_post(&ready);
    while (abandoned)
        pause();
    pthread_cleanup_pop(1);
    return unused;
}

int main(void)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    if (pthread_create(&thread, NULL, wait_for_ever, NULL) != 0)
        return 1;
    sem_wait(&ready);
    return pthread_cancel(thread) || pthread_join(thread, NULL);
}
