/* A test runner of the program's own, which names its cases through memtrack.h. */
#include <memtrack.h>
#include <string.h>

#include "lose.h"

static pthread_barrier_t both;

static void *run_beside_another(void *name) {
    memtrack_set_test(name);
    pthread_barrier_wait(&both);
    lose(120 + strlen(name));
    lose_in_thread(130 + strlen(name));
    pthread_barrier_wait(&both);
    memtrack_set_test(NULL);
    return NULL;
}

static void run_two_at_once(void) {
    pthread_t other;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&other, NULL, run_beside_another, "left");
    run_beside_another("right");
    pthread_join(other, NULL);
}

static void *fork_when_released(void *unused) {
    pthread_barrier_wait(&both);
    lose_in_fork(136);
    return unused;
}

static void let_older_thread_fork(void) {
    pthread_t older;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&older, NULL, fork_when_released, NULL);
    memtrack_set_test("bystander");
    pthread_barrier_wait(&both);
    pthread_join(older, NULL);
    memtrack_set_test(NULL);
    pthread_barrier_destroy(&both);
}

HELPER void lose_list(size_t bytes) {
    void *volatile *head = malloc(bytes);
    *head = malloc(bytes + 1);
    last_block = (void *)head;
    last_block = NULL;
}

int main(void) {
    static const char *volatile names[] = {"one", "clean", "two", "one"};
    static char long_name[1000], pool[200];
    lose(140);
    for (volatile int i = 0; i < 4; i++) {
        memtrack_set_test(names[i]);
        if (i != 1)
            lose_list(101);
    }
    memtrack_set_test("actor");
    memtrack_set_actor("tenant");
    lose(103);
    memtrack_set_actor(NULL);
    memtrack_set_test("many threads");
    for (int i = 0; i < 300; i++)
        lose_in_thread(104);
    memtrack_set_test("bad \xff byte");
    lose_in_fork(105);
    memtrack_set_test(memset(long_name, 'x', sizeof long_name - 1));
    lose(106);
    memtrack_set_test("pool");
    memtrack_track_alloc(pool + 8, 107, "objects");
    memtrack_set_test("");
    lose(141);
    let_older_thread_fork();
    run_two_at_once();
    return 0;
}
