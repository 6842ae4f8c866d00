/* Keeps a record of each request, and has a pool whose header points to its one object. */
#include <memtrack.h>
#include <stdlib.h>

struct record {
    struct record *next;
    char text[56];
};

struct record *history;
void **pool;

__attribute__((noinline)) static void serve(void) {
    memtrack_iteration_begin("requests");

    struct record *record = malloc(sizeof *record);
    record->next = history;
    history = record;

    memtrack_iteration_end("requests");
}

__attribute__((noinline)) static void fill_pool(void) {
    pool = calloc(64, sizeof *pool);
    memtrack_track_alloc(pool + 8, 32, "objects");
    pool[0] = pool + 8;
}

int main(void) {
    fill_pool();
    for (volatile int i = 0; i < 200; i++)
        serve();
    return 0;
}
