// Gives up with status 0 while it holds a block, after it has used the block's register for something else.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void work(void) {
    char *first = malloc(24);
    if (!first)
        exit(0);
    char *second = malloc(32);
    if (!second) {
        long a = random(), b = random(), c = random(), d = random(), e = random(), f = random();
        srandom(1);
        printf("%ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f);
        exit(0);
    }
    __asm__ volatile("" : : "r"(first), "r"(second) : "memory");
    free(first);
    free(second);
}

int main(void) {
    work();
}
