// Every thread allocates enough to go round its ring several times. Then the program prints its pid, and all of them
// sleep until stdin ends.
// usage: idle THREADS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t done;

static void *work(void *sleeps) {
    for (int i = 0; i < 100000; i++) {
        void *volatile block = malloc(32);
        free(block);
    }
    pthread_barrier_wait(&done);
    while (sleeps)
        pause();
    return NULL;
}

int main(int argc, char **argv) {
    int threads = argc > 1 ? atoi(argv[1]) : 0;
    pthread_t thread;
    pthread_barrier_init(&done, NULL, (unsigned)threads + 1);
    for (int i = 0; i < threads; i++)
        pthread_create(&thread, NULL, work, &done);
    work(NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
