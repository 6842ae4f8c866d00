// Gives realloc its only pointer to a block, and aborts if that fails.
#include <stdlib.h>

void *volatile text;

__attribute__((noinline)) static void grow(void) {
    void *old = text;
    text = NULL;
    __asm__ volatile("" : "+r"(old));
    text = realloc(old, 48);
}

int main(void) {
    text = malloc(24);
    grow();
    if (!text)
        abort();
    free(text);
}
