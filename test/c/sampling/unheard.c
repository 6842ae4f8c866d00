// Allocates, says "ready", and waits for a file named go. Then it frees all of that among far more records than a ring
// holds, says "done", and waits for a file named end.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HELD = 1000 };

static void say_and_await(const char *word, const char *file) {
    puts(word);
    fflush(stdout);
    while (access(file, F_OK) != 0)
        usleep(1000);
}

int main(void) {
    static void *held[HELD];
    for (int i = 0; i < HELD; i++)
        held[i] = malloc(5000);
    say_and_await("ready", "go");
    for (int i = 0; i < 100000; i++) {
        void *volatile block = malloc(700);
        free(block);
    }
    for (int i = 0; i < HELD; i++) {
        free(held[i]);
        *(void *volatile *)&held[i] = NULL;
    }
    say_and_await("done", "end");
    return 0;
}
