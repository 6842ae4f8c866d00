/* A heap that is known to the byte. It prints nothing, so libc allocates nothing.
 *
 * usage: known [ROWS [fork|wait]]
 *
 * The peak is ROWS (default 100) rows of 1,000 bytes, an index of 4,096 and a lost label of 24. Before it come 50
 * blocks of 100 bytes, which like the index are temporary, and after it a cache of 300 stays reachable. With "fork" a
 * child loses 77 bytes; with "wait" the program says "ready" at its peak and stays there. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static void *volatile scratch, *volatile cache, *volatile table;
static void *volatile rows[100000];

STEP void churn(void) {
    for (int i = 0; i < 50; i++) {
        scratch = malloc(100);
        free(scratch);
    }
}

STEP void lose(size_t size) {
    scratch = malloc(size);
    scratch = NULL;
}

STEP void load_rows(int count) {
    for (int i = 0; i < count; i++)
        rows[i] = malloc(1000);
}

STEP void build_index(void) {
    table = calloc(1, 4096);
}

STEP void fill_cache(void) {
    cache = malloc(300);
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 100;
    const char *mode = argc > 2 ? argv[2] : "";
    if (strcmp(mode, "fork") == 0) {
        if (fork() == 0) {
            lose(77);
            return 0;
        }
        wait(NULL);
    }
    churn();
    lose(24);
    load_rows(count);
    build_index();
    if (strcmp(mode, "wait") == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6)
        pause();
    for (int i = 0; i < count; i++) {
        free(rows[i]);
        rows[i] = NULL;
    }
    free(table);
    table = scratch = NULL;
    fill_cache();
    return 0;
}
