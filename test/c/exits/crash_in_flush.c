// A thread crashes while exit flushes a stream. With "join", the flush waits for that thread to end.
#include "common.h"

static volatile int flushing, worker_tid;
static int joins;
static pthread_t worker;

static void *crash_in_flush(void *unused) {
    while (!flushing)
        usleep(1000);
    worker_tid = own_tid();
    *(volatile char *)sink = 0;
    return unused;
}

static ssize_t write_slowly(void *unused, const char *bytes, size_t count) {
    (void)unused, (void)bytes;
    flushing = 1;
    if (joins)
        pthread_join(worker, NULL);
    else
        await_sleep(&worker_tid);
    return (ssize_t)count;
}

int main(int argc, char **argv) {
    joins = argc > 1 && is(argv[1], "join");
    worker = start(crash_in_flush, NULL);
    fputs("pending", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
    lose();
    return 0;
}
