// usage: threads_peak together|in-turn
// Eight threads each hold 1,000 blocks of 100 bytes, all at the same time or one after another.
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 8, BLOCKS = 1000 };

static pthread_barrier_t barrier;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *together) {
    void *volatile blocks[BLOCKS];
    pthread_barrier_wait(&barrier);
    if (!together)
        pthread_mutex_lock(&turn);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(100);
    if (together)
        pthread_barrier_wait(&barrier);
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    if (!together)
        pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, argc > 1 && argv[1][0] == 't' ? argv : NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
