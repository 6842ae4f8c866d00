/* Loses a block whose address only freed memory has, while other threads spend all their time inside realloc. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *resize(void *block) {
    for (unsigned turn = 0;; turn++)
        block = realloc(block, turn % 2 ? 200000 : 4000000);
    return block;
}

static void *lose(void *unused) {
    void *volatile *volatile request = malloc(40);
    request[4] = malloc(1000);
    free((void *)request);
    return unused;
}

int main(void) {
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, i < 4 ? resize : lose, NULL);
    pthread_join(threads[4], NULL);
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
