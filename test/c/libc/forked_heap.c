// Fills a heap of 32 MiB and forks a worker, which shares those pages and loses one block. The worker waits for the
// test before and after it checks itself.
#include <memtrack.h>

#include "../trees/common.h"

enum { ROWS = 32 << 10 };

static struct row {
    struct row *next;
    char data[1000];
} *volatile rows;
static void *volatile kept;

LOSER(lose_in_worker, 24)

int main(void) {
    for (int i = 0; i < ROWS; i++) {
        struct row *row = memset(malloc(sizeof *row), 1, sizeof *row);
        row->next = rows;
        rows = row;
    }
    char line[64];
    snprintf(line, sizeof line, "parent %d", getpid());
    say(line);
    pid_t worker = fork();
    if (worker != 0) {
        reap(worker, 0);
        return 0;
    }
    // This is large enough to be sampled, which gives a sampled scan something to search for.
    kept = malloc(16 << 20);
    lose_in_worker();
    await_test("worker");
    memtrack_check();
    await_test("checked");
    return 0;
}
