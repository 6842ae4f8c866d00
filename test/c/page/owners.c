/* A thread, an actor and a pool each have their own peak, and have nothing live when the heap has its own. */
#include <memtrack.h>
#include <pthread.h>
#include <stdlib.h>

void *volatile held[2];
static char arena[4096];

static void read_request(void) { held[0] = malloc(3000); }
static void write_reply(void) { held[1] = malloc(1000); }
static void log_reply(void) { held[0] = malloc(2500); }

static void *serve(void *unused) {
    read_request();
    write_reply();
    free(held[0]);
    free(held[1]);
    log_reply();
    free(held[0]);
    return unused;
}

static void new_node(int i) { memtrack_track_alloc(arena + 100 * i, 100, "nodes"); }

static void parse(void) {
    for (int i = 0; i < 6; i++)
        new_node(i);
    for (int i = 0; i < 6; i++)
        memtrack_track_free(arena + 100 * i, "nodes");
}

static void bill_tenant(void) {
    memtrack_set_actor("tenant");
    held[0] = malloc(700);
    free(held[0]);
    memtrack_set_actor("");
}

int main(void) {
    pthread_t thread;
    parse();
    bill_tenant();
    if (pthread_create(&thread, NULL, serve, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    held[0] = malloc(50000);
    free(held[0]);
    return 0;
}
