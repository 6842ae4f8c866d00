// Waits for the test, allocates, and writes over memtrack's shared memory: argv[1] is "ring" or "all", and argv[2] a
// byte, or else a seed. After a second wait it goes on working.
#include <pthread.h>

#include "../../../wire/wire.h"
#include "../trees/common.h"

static void fill(unsigned char *start, unsigned char *end, unsigned value) {
    unsigned seed = value;
    for (; start < end; start++)
        *start = (unsigned char)(value < 256 ? value : (unsigned)rand_r(&seed) >> 8);
}

static void scribble(int all, unsigned value) {
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned char *start, *end;
    char line[512];
    int found = 0;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "memtrack-rings") && strstr(line, " rw") && sscanf(line, "%p-%p", &start, &end) == 2) {
            unsigned char *ring = start + MT_REGION_HEADER_BYTES + MT_PAGE;
            fill(all ? start : ring, all ? end : ring + MT_RING_BYTES, value);
            found++;
        }
    CHECK(found);
    fclose(maps);
}

static void *work(void *unused) {
    churn();
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    churn();
    await_test("ready");
    scribble(is(argv[1], "all"), (unsigned)atoi(argv[2]));
    await_test("scribbled");
    pid_t child = fork();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    churn();
    if (child == 0)
        return 0;
    reap(child, 0);
    say("done");
    return 0;
}
