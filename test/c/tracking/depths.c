// Leaks a block of DEPTH bytes at each depth given as an argument.
#include <stdlib.h>

static void *volatile sink;

__attribute__((noinline)) static void descend(int left, int depth) {
    if (left > 1)
        descend(left - 1, depth);
    else
        sink = malloc((size_t)depth);
    sink = NULL;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        descend(atoi(argv[i]), atoi(argv[i]));
    return 0;
}
