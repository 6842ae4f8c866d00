// One thread exits or crashes when another has already asked for the scan. Usage: latecomer MAIN_WAY WORKER_WAY.
// Build it with -rdynamic, so that the collector finds the function that it calls before a scan.
#include "common.h"

static const char *worker_way;
static volatile int worker_tid;

static void leave(const char *way) {
    if (is(way, "exit"))
        exit(0);
    if (is(way, "_exit"))
        _exit(0);
    if (is(way, "quick_exit"))
        quick_exit(0);
    if (is(way, "abort"))
        abort();
    if (is(way, "crash"))
        *(volatile char *)sink = 0;
}

static void *leave_late(void *unused) {
    void *volatile held = malloc(21);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    worker_tid = own_tid();
    leave(worker_way);
    free(held);
    return unused;
}

// Threads from before the exit are parked by now, so the latecomer is a new one.
int __lsan_is_turned_off(void) {
    start(leave_late, NULL);
    await_sleep(&worker_tid);
    return 0;
}

static void *nothing(void *unused) {
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    worker_way = argv[2];
    pthread_join(start(nothing, NULL), NULL);
    lose();
    leave(argv[1]);
    return 0;
}
