// A buffer grows over a freed neighbour that held the only pointer, and a large freed block comes back the same way.
// expect: definite 780 2 in fill
#include <stdlib.h>

static void *volatile buffer, *volatile fence;

__attribute__((noinline)) static void fill(void *volatile *holder, size_t slot)
{
    holder[slot] = malloc(390);
}

int main(void)
{
    buffer = malloc(2000);
    void *volatile *neighbour = malloc(2000), *volatile *large = malloc(100000);
    fence = malloc(2000);
    fill(neighbour, 100);
    fill(large, 6000);
    free((void *)neighbour);
    buffer = realloc(buffer, 3900);
    free((void *)large);
    static void *volatile again;
    again = malloc(100000);
    return again == NULL;
}
