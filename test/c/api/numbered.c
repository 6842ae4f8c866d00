/* Each of two threads makes five allocations, and says so after each. The second thread loses its third. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile block;

static void *allocate_five(void *mark) {
    for (int round = 1; round <= 5; round++) {
        block = malloc(100);
        if (round != 3 || *(char *)mark == 'a')
            free(block);
        if (write(1, mark, 1) != 1)
            abort();
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    allocate_five("a");
    pthread_create(&thread, NULL, allocate_five, "b");
    return pthread_join(thread, NULL);
}
