// A timer's handler frees and allocates, often in the middle of a hook. glibc itself bears that here, since the two
// sides use different size classes of its per-thread cache. No call may be lost, or a block would seem to leak.
// expect: none
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

static void *volatile handlers_block;
static volatile sig_atomic_t ticks;

static void tick(int number)
{
    (void)number;
    free(handlers_block);
    handlers_block = malloc(900);
    ticks++;
}

int main(void)
{
    void *volatile block = malloc(24);
    handlers_block = malloc(900);
    struct itimerval fast = {{0, 100}, {0, 100}}, off = {{0, 0}, {0, 0}};
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &fast, NULL);
    while (ticks < 500) {
        free(block);
        block = malloc(24);
    }
    setitimer(ITIMER_REAL, &off, NULL);
    free(block);
    free(handlers_block);
    puts("ok");
    return 0;
}
