/* Prints the size and the stack of each allocation of 1000 to 1999 bytes, which the tests take to be a leak. */
#include <execinfo.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    static int busy;
    if (size >= 1000 && size < 2000 && !busy) {
        busy = 1;
        void *stack[64];
        int depth = backtrace(stack, 64);
        fprintf(stderr, "%zu", size);
        for (int i = 1; i < depth; i++) {
            fprintf(stderr, " %p", stack[i]);
        }
        fprintf(stderr, "\n");
        busy = 0;
    }
    return __libc_malloc(size);
}

#ifdef __cplusplus
}
#endif
