// Four threads allocate flat out, long enough for their runs to overlap, and swap blocks through shared
// cells, so that one address passes through many rings. Meanwhile one forks. In the end each holds a large block at the
// same time.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 1000000, CELLS = 64, LARGE = 10000000 };

static void *_Atomic cells[CELLS];
static pthread_barrier_t together;

static void fork_and_fill_a_cell(void) {
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < CELLS; i++)
            if (cells[i])
                *(void **)cells[i] = malloc(5);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *work(void *number) {
    unsigned state = (unsigned)(long)number;
    for (int i = 0; i < ROUNDS; i++) {
        void *volatile block = malloc(16 + (unsigned)i % 4 * 16);
        free(i % 16 ? block : atomic_exchange(&cells[rand_r(&state) % CELLS], block));
        if (!number && i % 100000 == 99999)
            fork_and_fill_a_cell();
    }
    pthread_barrier_wait(&together);
    void *volatile large = malloc(LARGE);
    pthread_barrier_wait(&together);
    free(large);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < CELLS; i++)
        free(cells[i]);
    return 0;
}
