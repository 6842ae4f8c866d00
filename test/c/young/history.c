// usage: history THREADS SLOTS STEPS exit|kill|no-actors
// Makes the same random calls in every run, and prints whether it had a young table. The threads take turns, and free
// each other's blocks. It has actors, loops, forks, ignored blocks, failed calls and every size that matters.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../include/memtrack.h"
#include "busy.h"

enum { MAX_THREADS = 8, TURNS = 24 };

void __lsan_ignore_object(const void *) __attribute__((weak));

static void **slots;
static long threads, slot_count, steps, has_actors;
static uint64_t state = 1;
static sem_t turns[MAX_THREADS];
static volatile size_t too_large = PTRDIFF_MAX;

static unsigned draw(unsigned limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

static size_t any_size(void) {
    static const size_t edges[] = {0, 1, 2, 8, 9, 16, 17, 511, 512, 1024, 16383, 16384, 70000};
    return draw(200) ? draw(300) : edges[draw(sizeof edges / sizeof *edges)];
}

__attribute__((noinline)) static void *allocate(int depth) {
    void *volatile block = depth ? allocate(depth - 1) : draw(2) ? malloc(any_size()) : calloc(1, any_size());
    return block;
}

static void fork_and_free(void **slot) {
    if (fork() == 0) {
        free(*slot);
        *slot = NULL;
        _exit(0);
    }
    wait(NULL);
}

static void take_rare_step(void **slot) {
    switch (draw(8)) {
    case 0:
        fork_and_free(slot);
        break;
    case 1:
        __lsan_ignore_object(*slot);
        break;
    case 2:
        if (has_actors)
            memtrack_set_actor(draw(2) ? "parser" : NULL);
        break;
    default:
        memtrack_iteration_begin("turn");
        free(allocate(0));
        memtrack_iteration_end("turn");
    }
}

static void take_step(void) {
    void **slot = &slots[draw((unsigned)slot_count)];
    unsigned choice = draw(20000);
    if (choice == 0) {
        take_rare_step(slot);
    } else if (choice < 10) {
        void *none = realloc(*slot, too_large);
        *slot = none ? none : *slot;
    } else if (choice < 2000) {
        *slot = realloc(*slot, any_size());
    } else if (choice < 5000) {
        free(allocate(1));
    } else {
        free(*slot);
        *slot = choice < 7000 ? NULL : allocate((int)draw(5));
    }
}

static void *work(void *argument) {
    long own = (long)argument;
    for (int turn = 0; turn < TURNS; turn++) {
        sem_wait(&turns[own]);
        for (long i = 0; i < steps / TURNS / threads; i++)
            take_step();
        sem_post(&turns[(own + 1) % threads]);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    threads = atol(argv[1]), slot_count = atol(argv[2]), steps = atol(argv[3]);
    has_actors = strcmp(argv[4], "no-actors") != 0;
    slots = calloc((size_t)slot_count, sizeof *slots);
    pthread_t ids[MAX_THREADS];
    for (long i = 0; i < threads; i++)
        sem_init(&turns[i], 0, 0);
    for (long i = 1; i < threads; i++)
        pthread_create(&ids[i], NULL, work, (void *)i);
    sem_post(&turns[0]);
    work(NULL);
    for (long i = 1; i < threads; i++)
        pthread_join(ids[i], NULL);
    dprintf(1, "%s\n", find_table().bytes ? "young" : "records");
    if (argv[4][0] == 'k')
        raise(SIGKILL);
    return 0;
}
