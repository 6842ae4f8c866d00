// A module for Python's ctypes. It loses a block of Python's own allocator.
#include "../trees/common.h"

void *PyMem_Malloc(size_t size);

__attribute__((noinline)) static void lose_in_pool(void) {
    sink = PyMem_Malloc(200);
    sink = NULL;
}

int run(void) {
    free(sink = malloc(10));
    lose_in_pool();
    return 0;
}
