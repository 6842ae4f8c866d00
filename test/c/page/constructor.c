/* Neither obtain nor text_new keeps the block, so greet is the function to mark. With an argument it asks for more. */
#include <stdlib.h>

void *volatile held;

static void *obtain(size_t bytes) { return malloc(bytes); }
static char *text_new(size_t length) { return obtain(length + 1); }

static void greet(size_t length) {
    held = text_new(length);
    held = NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    greet(argc > 1 ? 299 : 99);
    return 0;
}
