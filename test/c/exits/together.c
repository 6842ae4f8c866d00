// Threads end the process at the same moment. Usage: together MAIN_WAY WORKER_WAY WORKERS.
#include <err.h>

#include "common.h"

static pthread_barrier_t barrier;

static void *leave(void *way) {
    pthread_barrier_wait(&barrier);
    if (is(way, "exit"))
        exit(0);
    if (is(way, "_exit"))
        _exit(0);
    if (is(way, "quick_exit"))
        quick_exit(0);
    // libc calls exit itself here, past any hook.
    if (is(way, "errx"))
        errx(0, "leaving");
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    int workers = atoi(argv[3]);
    pthread_barrier_init(&barrier, NULL, workers + 1);
    for (int i = 0; i < workers; i++)
        start(leave, argv[2]);
    lose_in_thread();
    leave(argv[1]);
    return 0;
}
