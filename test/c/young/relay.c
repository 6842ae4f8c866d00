// Threads allocate flat out from stacks that keep changing, and free each other's blocks, so their runs come to overlap.
// Then each holds PILE bytes in small blocks at the same time. Children fork off meanwhile, and each loses one block and
// hangs another on every block that it has inherited.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 6, ROUNDS = 600000, CELLS = 256, PILE = 2000000, SMALL = 200 };

static void *_Atomic cells[CELLS];
static pthread_barrier_t together;

__attribute__((noinline)) static void *left(unsigned path);

__attribute__((noinline)) static void *right(unsigned path) {
    void *volatile block = path > 1 ? (path % 2 ? left : right)(path / 2) : malloc(24);
    return block;
}

__attribute__((noinline)) static void *left(unsigned path) {
    void *volatile block = path > 1 ? (path % 2 ? right(path / 2) : left(path / 2)) : malloc(48);
    return block;
}

// No block of this size has been freed, so no other thread's stack has a dangling pointer to this one's address.
__attribute__((noinline)) static void lose_one(void) {
    void *volatile block = malloc(100);
    block = NULL;
    (void)block;
}

static void fork_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        lose_one();
        for (int i = 0; i < CELLS; i++)
            if (cells[i])
                *(void **)cells[i] = malloc(5);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *work(void *number) {
    for (unsigned i = 0; i < ROUNDS; i++) {
        free(atomic_exchange(&cells[i * 7 % CELLS], left(1 + i / 512)));
        if (!number && i % 150000 == 149999)
            fork_a_child();
    }
    void **pile = NULL;
    for (int i = 0; i < PILE / SMALL; i++) {
        void **block = malloc(SMALL);
        *block = pile;
        pile = block;
    }
    pthread_barrier_wait(&together);
    for (void **next; pile; pile = next) {
        next = *pile;
        free(pile);
    }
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
