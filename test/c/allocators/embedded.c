// A program or a plugin with jemalloc linked into it, and hidden from all other modules. It loses one of that
// allocator's blocks.
#include "../trees/common.h"

void *mallocx(size_t size, int flags);

void run(void) {
    sink = mallocx(100, 0);
    sink = NULL;
}

int main(void) {
    run();
    return 0;
}
