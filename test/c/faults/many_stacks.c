// Allocates from so many different stacks that a collector with little memory runs out. It exits with its argument.
#include "../trees/common.h"

static void descend(long path, int depth);

#define STEP(n)                                                                                                        \
    static void step##n(long path, int depth) {                                                                        \
        descend(path, depth);                                                                                          \
    }
STEP(0)
STEP(1)
STEP(2)
STEP(3)

static void descend(long path, int depth) {
    static void (*const steps[])(long, int) = {step0, step1, step2, step3};
    if (depth) {
        steps[path % 4](path / 4, depth - 1);
    } else {
        sink = malloc(24);
        free(sink);
    }
}

int main(int argc, char **argv) {
    for (long path = 0; path < 400000; path++)
        descend(path, 24);
    say("done");
    return atoi(argv[argc - 1]);
}
