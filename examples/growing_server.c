/* A server that never loses a pointer, and still runs out of memory: see docs/growth.md. */
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>

enum { REQUESTS = 10000, CACHE_SLOTS = 1000 };

struct visit {
    struct visit *next;
    char client[56];
};

struct visit *history;
char *cache[CACHE_SLOTS];

static void remember_visit(int client) {
    struct visit *visit = malloc(sizeof *visit);
    snprintf(visit->client, sizeof visit->client, "client %d", client);
    visit->next = history;
    history = visit;
}

static void cache_page(int page) {
    free(cache[page % CACHE_SLOTS]);
    cache[page % CACHE_SLOTS] = malloc(200);
}

int main(void) {
    for (int request = 0; request < REQUESTS; request++) {
        memtrack_iteration_begin("request");
        cache_page(request);
        remember_visit(request);
        memtrack_iteration_end("request");
    }
    return 0;
}
