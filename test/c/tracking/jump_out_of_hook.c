// A timer's handler leaves by siglongjmp hundreds of times, mostly from inside a hook. The allocator is never in a
// state that this would harm, because every request is too large and fails. Afterwards one block is lost.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

static sigjmp_buf restart;
static volatile int jumps;
static volatile size_t too_much = SIZE_MAX;
static void *volatile sink;

static void jump(int number) {
    siglongjmp(restart, number);
}

static int count_rings(void) {
    char line[512];
    int rings = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        rings += strstr(line, "memtrack-rings") != NULL;
    fclose(maps);
    return rings;
}

int main(void) {
    const struct itimerval soon = {.it_value = {0, 100}};
    signal(SIGALRM, jump);
    sigsetjmp(restart, 1);
    if (jumps++ < 300)
        for (setitimer(ITIMER_REAL, &soon, NULL);;)
            sink = malloc(too_much);
    sink = malloc(43);
    sink = NULL;
    puts(count_rings() < 10 ? "ok" : "rings pile up");
    return 0;
}
