/* With an argument the peak is the same, but one function allocates ten times as often and another is gone. */
#include <stdlib.h>

void *volatile held;

static void use(size_t bytes) {
    held = malloc(bytes);
    free(held);
}

static void load(void) { use(9000); }
static void format(void) { use(100); }
static void trace(void) { use(50); }

int main(int argc, char **argv) {
    (void)argv;
    load();
    for (int i = 0; i < (argc > 1 ? 100 : 10); i++)
        format();
    if (argc == 1)
        trace();
    return 0;
}
