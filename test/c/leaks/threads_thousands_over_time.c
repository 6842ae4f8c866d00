// Three thousand threads come and go, a few at a time, so writers and stacks are reused. Every hundredth drops a block.
// cflags: -O1 -g -pthread
// expect: definite 990 30 in work
#include <pthread.h>
#include <stdlib.h>

static void *work(void *number)
{
    void *volatile block = malloc(33);
    if ((long)number % 100 != 0)
        free(block);
    return NULL;
}

int main(void)
{
    for (long first = 0; first < 3000; first += 5) {
        pthread_t threads[5];
        for (long i = 0; i < 5; i++)
            if (pthread_create(&threads[i], NULL, work, (void *)(first + i)) != 0)
                return 1;
        for (int i = 0; i < 5; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
