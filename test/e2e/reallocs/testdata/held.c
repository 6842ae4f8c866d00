// Sets the word by which the collector holds resizes back, and resizes a block with the function that argv[1] names.
// Prints whether the call slept on that word, which another thread learns by waking it.
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "../../../../wire/wire.h"
#include "../../../c/trees/common.h"

void *rallocx(void *block, size_t size, int flags);

static uint32_t *hold;
static atomic_int woken, finished;

static uint32_t *find_hold(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *region = NULL;
    unsigned long offset = 1;
    while (offset != 0 && fgets(line, sizeof line, maps))
        if (strstr(line, "memtrack-rings"))
            sscanf(line, "%p-%*p %*s %lx", (void **)&region, &offset);
    CHECK(offset == 0);
    fclose(maps);
    return &((struct mt_slot *)(region + MT_REGION_HEADER_BYTES))->process.holds_reallocs;
}

static void *wake(void *unused) {
    while (!finished) {
        if (syscall(SYS_futex, hold, FUTEX_WAKE, 1) == 1)
            woken = 1;
        usleep(1000);
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    hold = find_hold();
    pthread_t waker;
    CHECK(pthread_create(&waker, NULL, wake, NULL) == 0);
    sink = malloc(8);
    *hold = 1;
    // The hook's wait has a timeout, which the waker may miss on a busy machine.
    for (size_t attempt = 1; attempt <= 60 && !woken; attempt++)
        sink = is(argv[1], "rallocx") ? rallocx(sink, 8 * attempt, 0) : realloc(sink, 8 * attempt);
    *hold = 0;
    finished = 1;
    pthread_join(waker, NULL);
    free(sink);
    say(woken ? "waited" : "did not wait");
    return 0;
}
