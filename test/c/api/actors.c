/* Threads switch between actors, and pass each other blocks to free. Exits with 0 if every figure is right at once. */
#include <assert.h>
#include <memtrack.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 500 };
static void *volatile handed[WORKERS], *volatile kept[3];
static pthread_barrier_t turn;

static void *work(void *argument) {
    size_t self = (size_t)argument;
    char name[16];
    snprintf(name, sizeof name, "rank %zu", self);
    memtrack_set_actor(name);
    name[0] = 0;
    for (size_t round = 1; round <= ROUNDS; round++) {
        handed[self] = realloc(malloc(1), round + self);
        assert(memtrack_actor_bytes() == round + self);
        pthread_barrier_wait(&turn);
        free(handed[(self + 1) % WORKERS]);
        pthread_barrier_wait(&turn);
        assert(memtrack_actor_bytes() == 0);
    }
    handed[self] = malloc(10 + self);
    return NULL;
}

int main(void) {
    pthread_t threads[WORKERS];
    pthread_barrier_init(&turn, NULL, WORKERS);
    for (size_t i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);

    size_t own = memtrack_actor_bytes();
    memtrack_set_actor("<b>\"\n");
    kept[0] = malloc(7);
    if (fork() == 0) {
        kept[1] = malloc(5);
        _exit(memtrack_actor_bytes() != 5);
    }
    memtrack_set_actor(NULL);
    kept[2] = malloc(3);
    assert(memtrack_actor_bytes() == own + 3);
    int status;
    wait(&status);
    return status != 0;
}
