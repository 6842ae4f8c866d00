// A worker calls exit while main and two more threads allocate, resize and free without pause. Whatever they are in
// the middle of, they hold all of it, and one block is lost.
// cflags: -O1 -g -pthread
// expect: definite 320 1 in lose_and_exit
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int rounds;
static void *volatile sink;

static void *keep_resizing(void *unused)
{
    void **volatile table = calloc(16, sizeof(void *));
    for (unsigned i = 0;; i++, rounds++) {
        free(table[i % 16]);
        table[i % 16] = NULL;
        table[i % 16] = malloc(24);
        table = realloc(table, 128 + i % 7 * 20000);
    }
    return unused;
}

static void *lose_and_exit(void *unused)
{
    (void)unused;
    sink = malloc(320);
    sink = NULL;
    while (rounds < 3000)
        usleep(100);
    exit(0);
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_resizing, NULL);
    pthread_create(&thread, NULL, keep_resizing, NULL);
    pthread_create(&thread, NULL, lose_and_exit, NULL);
    keep_resizing(NULL);
}
