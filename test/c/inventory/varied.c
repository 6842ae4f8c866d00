/* Leaves memory in every place that glibc has, from as many threads as the argument says, which are alive at exit. */
#include <pthread.h>
#include <semaphore.h>

#include "scene.h"

enum { MOST_THREADS = 8, BLOCKS = 6000, LARGE_BLOCKS = 700 };

static struct stock {
    void *blocks[BLOCKS], *large[LARGE_BLOCKS], *mapped, *aligned, *aligned_mapped, *grown;
} stocks[MOST_THREADS + 1];
static sem_t stocked;

static void fill(struct stock *stock) {
    stock->mapped = malloc(40 * MIB);
    stock->aligned_mapped = memalign(1 << 16, 35 * MIB);
    stock->grown = realloc(malloc(33 * MIB), 50 * MIB);
    stock->aligned = memalign(4096, 100);
    /* More than one heap of a thread's arena holds, and then less than that heap has had. */
    for (int i = 0; i < LARGE_BLOCKS; i++)
        stock->large[i] = malloc(100000);
    for (int i = LARGE_BLOCKS - 10; i < LARGE_BLOCKS; i++)
        free(stock->large[i]);
    for (int i = 0; i < BLOCKS; i++)
        stock->blocks[i] = malloc((size_t)i * 37 % 1500);
    for (int i = 0; i < LARGE_BLOCKS - 10; i += 2)
        free(stock->large[i]);
    /* Last, since freeing a large chunk empties the fast bins. */
    for (int i = 0; i < BLOCKS; i += 7)
        free(stock->blocks[i]);
}

static void *work(void *stock) {
    fill(stock);
    sem_post(&stocked);
    for (;;)
        pause();
    return NULL;
}

static void *finish(void *unused) {
    void *volatile block = malloc(100);
    free(block);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    int threads = argc > 1 ? atoi(argv[1]) : 0;
    sem_init(&stocked, 0, 0);
    for (int i = 1; i <= threads && i <= MOST_THREADS; i++) {
        pthread_create(&thread, NULL, work, &stocks[i]);
        sem_wait(&stocked);
    }
    if (threads) {
        pthread_create(&thread, NULL, finish, NULL);
        pthread_join(thread, NULL);
    }
    fill(&stocks[0]);
    say_mallinfo();
    return 0;
}
