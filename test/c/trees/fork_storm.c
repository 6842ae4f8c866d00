// Four threads allocate and fork at once, and each of their hundred children loses a block.
#include <pthread.h>

#include "common.h"

LOSER(lose_in_child, 20)

static void *work(void *unused) {
    for (int i = 0; i < 25; i++) {
        void *volatile *volatile held = calloc(1, 64);
        for (int j = 0; j < 500; j++) {
            void *volatile passing = malloc(100);
            free(passing);
        }
        pid_t child = fork();
        if (child == 0) {
            *held = malloc(40);
            lose_in_child();
            exit(0);
        }
        free((void *)held);
        reap(child, 0);
    }
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
