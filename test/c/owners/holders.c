// With LIBRARY, a library that makes blocks. Otherwise its host. Each of the two loses a block that holds the other's.
#include "common.h"

void **make_in_library(size_t size);

#ifdef LIBRARY
void **make_in_library(size_t size) {
    void **volatile block = calloc(1, size);
    return block;
}
#else
__attribute__((noinline)) static void lose_chain(void **holder, void *held) {
    *(void *volatile *)holder = held;
}

int main(int count, char **words) {
    if (count > 1 && is(words[1], "library-holds"))
        lose_chain(make_in_library(100), malloc(30));
    else
        lose_chain(malloc(200), make_in_library(40));
    // This call overwrites the addresses that the others have left in registers and on the stack.
    free(make_in_library(1000));
}
#endif
